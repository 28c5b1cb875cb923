"""Close the gap: fit a twin to photographs, or put camera effects on finished pictures."""
