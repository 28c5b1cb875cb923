"""Which real box and which simulated box show the same rock."""
