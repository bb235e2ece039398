"""Plain torch architectures, with no I/O."""
