"""Speed and position, from the files that a dashcam writes beside or inside its videos."""
