"""Where a camera is, how it projects, and what its sensor does to the light."""
