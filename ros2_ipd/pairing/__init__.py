"""Which real box and which simulated box show the same rock.

Throughout, `i` is the row of a simulated box and `j` that of a real one. A matching, `partner`,
gives each simulated box's real box, or UNPAIRED.
"""
