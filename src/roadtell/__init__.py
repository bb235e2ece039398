"""Tells what happened in dashcam video, who did it and why it thinks so."""
