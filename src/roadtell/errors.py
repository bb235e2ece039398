"""Errors whose message is meant for the user."""


class RoadtellError(Exception):
    """Something the user can put right. The message names the file or option and the cause."""


class UsageError(RoadtellError):
    """A wrong call, as opposed to a bad input."""
