"""Everything measured from the forward camera."""
