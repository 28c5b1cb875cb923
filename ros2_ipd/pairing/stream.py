"""Pair the frames of a stream, by whichever method the user chose."""

from collections import deque

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.boxes import Boxes, areas, centres_of
from ros2_ipd.errors import FrameError
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.pairing.published import pair_as_published
from ros2_ipd.pairing.ransac import pair_boxes

HISTORY_FRAMES, HISTORY_NANOSECONDS = 30, 30 * 10**9
TELLING, SELF_SUFFICIENT = 3, 6  # pairs


class StreamPairer:
    """Remembers the last frames' stateless fits only, so a shard that starts that early pairs alike."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._recent: deque[tuple[int, Floats | None]] = deque(maxlen=HISTORY_FRAMES)

    def __call__(
        self, stamp: int, real: Boxes, sim: Boxes, size: tuple[int, int], sim_size: tuple[int, int]
    ) -> Pairing:
        if self._method == "id":
            return pair_by_id(real, sim)
        if self._method == "published":
            pairing = pair_as_published(real.xyxy, sim.xyxy)
            rows = pairing.pairs[real.classes[pairing.pairs[:, 0]] == sim.classes[pairing.pairs[:, 1]]]
            return _measured(real, sim, rows, pairing.refusal)

        def pair(prior: Floats | None) -> Pairing:
            return pair_boxes(
                real.xyxy,
                sim.xyxy,
                size,
                sim_image_size=sim_size,
                real_classes=real.classes,
                sim_classes=sim.classes,
                prior=prior,
            )

        alone = pair(None)
        fits = [fit for then, fit in self._recent if fit is not None and 0 < stamp - then <= HISTORY_NANOSECONDS]
        self._recent.append((stamp, alone.transform if len(alone.pairs) >= TELLING else None))
        if len(alone.pairs) >= SELF_SUFFICIENT or not fits:
            return alone
        return pair(np.median(fits[-5:], axis=0))


def pair_by_id(real: Boxes, sim: Boxes) -> Pairing:
    """Pair boxes of one class that carry the same identifier."""
    places = []
    for side, boxes in (("real", real), ("simulated", sim)):
        places.append({key: row for row, key in enumerate(zip(boxes.ids, boxes.classes, strict=True))})
        if (boxes.ids == "").any() or len(places[-1]) < len(boxes):
            raise FrameError(
                "bad_labels",
                f"Pairing by id needs an id of its own on every box, and the {side} labels lack that. "
                "Ids come from Detection2D.id or a COCO annotation's attributes.track_id.",
            )
    pairs = [(row, places[1][key]) for key, row in places[0].items() if key in places[1]]
    refusal = "pairing_no_fit" if len(real) and len(sim) and not pairs else ""
    return _measured(real, sim, np.array(pairs, np.int64).reshape(-1, 2), refusal)


def _measured(real: Boxes, sim: Boxes, rows: Ints, refusal: str) -> Pairing:
    return Pairing(rows, refusal, size_ratio=_size_ratio(real.xyxy[rows[:, 0]], sim.xyxy[rows[:, 1]]))


def _size_ratio(real: Floats, sim: Floats) -> float:
    """How much larger simulated boxes are, once both layouts are brought to one spread."""
    spreads = [np.sqrt(centres_of(side).var(axis=0).sum()) if len(side) > 2 else 0 for side in (real, sim)]
    if not min(spreads):
        return 1.0
    return float(np.sqrt(np.median(areas(sim) / areas(real))) * spreads[0] / spreads[1])
