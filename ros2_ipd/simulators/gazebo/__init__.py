"""Gazebo, Harmonic or later, as a `Simulator`. It is started headless, on this machine alone."""
