"""Training and metrics."""
