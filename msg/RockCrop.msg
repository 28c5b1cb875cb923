# Close-ups of a pair of rocks whose scores differ.
uint32 pair  # its place in IpdFrame's arrays
uint8[] real_jpeg
uint8[] sim_jpeg
