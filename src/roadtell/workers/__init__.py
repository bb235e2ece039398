"""Spreads jobs over threads, processes or a Ray cluster."""
