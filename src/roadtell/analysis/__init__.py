"""The streaming core and batch runs."""
