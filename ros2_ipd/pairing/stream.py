"""Pair the frames of a stream, by whichever method the user chose."""

from collections import deque
from dataclasses import replace

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.boxes import Boxes, areas, carry, centres_of
from ros2_ipd.errors import FrameError
from ros2_ipd.pairing.affine import fit_affine
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.pairing.published import pair_as_published
from ros2_ipd.pairing.ransac import pair_boxes
from ros2_ipd.skips import Skip
from ros2_ipd.stamps import SECOND

HISTORY_FRAMES, HISTORY_NANOSECONDS = 30, 30 * SECOND
PRIOR_FITS = 5  # the prior is the median of so many recent transforms
PAIRS_TO_GIVE_PRIOR = 3  # fewer do not fix an affine map
PAIRS_TO_NEED_NO_PRIOR = 6
PAIRS_FOR_SPREAD = 3  # fewer say too little of the zoom between two layouts
UNEXPLAINED = 0.2  # of a layout's variance; parallax leaves far less after an affine map, and chance far more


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
            real_rows, sim_rows = pairing.pairs.T
            same_class = real.classes[real_rows] == sim.classes[sim_rows]
            pairing = _registered(real, sim, pairing.pairs[same_class], pairing.refusal)
            by_chance = pair_boxes(real.xyxy, sim.xyxy, size, sim_image_size=sim_size).refusal == Skip.PAIRING_NO_FIT
            return replace(pairing, unconfirmed=by_chance and len(pairing.pairs) > 0)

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
        self._recent.append((stamp, alone.transform if len(alone.pairs) >= PAIRS_TO_GIVE_PRIOR else None))
        if len(alone.pairs) >= PAIRS_TO_NEED_NO_PRIOR or not fits:
            return alone
        return pair(np.median(fits[-PRIOR_FITS:], axis=0))


def pair_by_id(real: Boxes, sim: Boxes) -> Pairing:
    """Pair boxes of one class that carry the same identifier."""
    row_by_id = {}
    for side, boxes in (("real", real), ("simulated", sim)):
        row_by_id[side] = {key: row for row, key in enumerate(zip(boxes.ids, boxes.classes, strict=True))}
        if (boxes.ids == "").any() or len(row_by_id[side]) < len(boxes):
            raise FrameError(
                Skip.BAD_LABELS,
                f"Pairing by id needs an id of its own on every box, and the {side} labels lack that. "
                "Ids come from Detection2D.id or a COCO annotation's attributes.track_id.",
            )
    real_rows, sim_rows = row_by_id["real"], row_by_id["simulated"]
    pairs = [(row, sim_rows[key]) for key, row in real_rows.items() if key in sim_rows]
    refusal = "pairing_no_fit" if len(real) and len(sim) and not pairs else ""
    return _registered(real, sim, np.array(pairs, np.int64).reshape(-1, 2), refusal)


def _registered(real: Boxes, sim: Boxes, pairs: Ints, refusal: str) -> Pairing:
    """Pairs that were found without a map, with the one that fits them."""
    if not len(pairs):
        return Pairing(pairs, refusal)
    real_xyxy, sim_xyxy = real.xyxy[pairs[:, 0]], sim.xyxy[pairs[:, 1]]
    places = centres_of(real_xyxy)
    transform = fit_affine(centres_of(sim_xyxy), places)
    misfit = (places - centres_of(carry(sim_xyxy, transform))).var(axis=0).sum()
    unconfirmed = bool(misfit > UNEXPLAINED * places.var(axis=0).sum() + 1)
    return Pairing(pairs, refusal, transform, size_ratio=_size_ratio(real_xyxy, sim_xyxy), unconfirmed=unconfirmed)


def _size_ratio(real: Floats, sim: Floats) -> float:
    """How much larger simulated boxes are, once both layouts are brought to one spread."""
    if len(real) < PAIRS_FOR_SPREAD:
        return 1.0
    real_spread, sim_spread = (np.sqrt(centres_of(side).var(axis=0).sum()) for side in (real, sim))
    if real_spread == 0 or sim_spread == 0:
        return 1.0
    return float(np.sqrt(np.median(areas(sim) / areas(real))) * real_spread / sim_spread)
