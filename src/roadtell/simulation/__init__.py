"""Simulated traffic, cameras and perception faults."""
