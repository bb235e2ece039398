"""The page and the result files."""
