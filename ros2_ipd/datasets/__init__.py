"""Data sets: frames written out for labelling, and pictures with depth bundles."""
