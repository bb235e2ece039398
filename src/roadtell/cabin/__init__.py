"""Driver activity on the cabin camera."""
