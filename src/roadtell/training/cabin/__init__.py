"""Training and measuring models of driver activity."""
