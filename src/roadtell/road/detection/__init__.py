"""Vehicles in one picture."""
