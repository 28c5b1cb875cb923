"""Which frames to train on, and which to hold out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ros2_ipd.errors import IpdError

HELD_OUT = 0.2  # share of the frames
FEWEST_FRAMES = 4
GAP_ONE_IN = 10  # of a lone sequence's training frames, which are dropped for being too like the test frames


def split_by_sequence(sequences: Sequence[str]) -> tuple[list[int], list[int]]:
    """Frames to train on and frames to test on. A lone sequence gives up its end, after a gap."""
    count, sizes = len(sequences), Counter(sequences)
    if count < FEWEST_FRAMES:
        raise IpdError(f"{count} frames are too few to train on and to test on.")
    if len(sizes) == 1:
        first_test = int(count * (1 - HELD_OUT))
        gap = first_test // GAP_ONE_IN
        return list(range(first_test - gap)), list(range(first_test, count))
    most_held = max(HELD_OUT * count, min(sizes.values()))
    held, held_frames = set(), 0
    for name in np.random.default_rng(0).permutation(list(sizes)).tolist():
        if held_frames + sizes[name] <= most_held:
            held.add(name)
            held_frames += sizes[name]
    train = [frame for frame, name in enumerate(sequences) if name not in held]
    test = [frame for frame, name in enumerate(sequences) if name in held]
    return train, test
