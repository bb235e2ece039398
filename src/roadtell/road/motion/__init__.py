"""The camera's own motion and the lane markings."""
