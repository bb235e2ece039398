"""Learning from what a reviewer made of a report."""
