"""A procedural lunar surface: the demo's world and the shipped detector's training data."""
