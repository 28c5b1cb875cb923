"""A procedural lunar surface: the demo's world and the shipped detector's training data.

The ranges of the random draws are chosen for variety, and are no measurements. Lengths are metres and angles radians,
unless a name says otherwise. A seed's world depends on the order of the draws.
"""
