"""Each mesh format as `Part`s, with its coordinates in 64 bits, since surveyed meshes lie far from the origin."""
