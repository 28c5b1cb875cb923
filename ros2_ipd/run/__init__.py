"""A run: its spec, its table and its folder, and the loops that fill it."""
