"""Input past these limits is refused before any work is done on it."""

MAX_PIXELS = 2**26  # 8192 x 8192
MAX_BOXES = 5_000  # on one side of a frame
