"""Model folders, downloads, compiling and caching."""
