"""Live cameras: frames in, and events out as they start and end."""
