"""From the saved measurements of single files to trips and their events."""
