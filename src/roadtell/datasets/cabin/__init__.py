"""Labelled cabin footage: one reader for each format."""
