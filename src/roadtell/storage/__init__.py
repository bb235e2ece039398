"""Files that may be on a disk or in an object store."""
