"""Boxes, pairing, the accumulator and its uncertainty: arrays in, values out."""
