"""Fit a twin to photographs: its camera to their labels, and the rest to their pixels."""
