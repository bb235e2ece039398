"""Vehicles from picture to picture."""
