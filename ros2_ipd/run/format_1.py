"""What release 0.1.0 stored, in today's terms. It kept the paired rocks only, and less of the spec."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.run.spec import Method, Source, Spec, Stream
from ros2_ipd.run.table_files import PAIRS, from_text, load_csv
from ros2_ipd.settings.scoring import SIDES
from ros2_ipd.table import Rocks, ScoredFrame

_PAIR_FIELDS: list[Any] = [("stream", np.int64), ("frame", object), ("stamp", np.int64), ("class", object)]
_PAIR_FIELDS += [("real_iou", float), ("sim_iou", float), ("real_xyxy", float, (4,)), ("sim_xyxy", float, (4,))]
_PAIR_FIELDS += [("brightness", float)]


def upgrade_spec(settings: Mapping[str, Any], inputs: Mapping[str, str]) -> Spec:
    suffixes = [f" {number}" if number else "" for number in range(len(inputs) // len(SIDES))]
    streams = [Stream(**{side: Source(name=inputs[side + suffix]) for side in SIDES}) for suffix in suffixes]
    return Spec(method=Method.model_validate(settings) if "backend" in settings else None, streams=streams)


def upgrade_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """The content of state.json.gz."""
    bookmark = state["bookmark"]
    # `ipd score` put the number of its frames where the monitor put its scorer's id.
    scorer_id = "" if bookmark["run_id"].endswith(" frames") else bookmark["run_id"]
    return {
        **state,
        "spec": upgrade_spec(state["settings"], state["inputs"]),
        "checkpoint": {"scorer_id": scorer_id, "frames": bookmark["sequence"], "skipped": bookmark["skipped"]},
        "file_bytes": {PAIRS: bookmark["csv_bytes"]},
    }


def paired_rocks(
    classes: ArrayLike, xyxy: ArrayLike, score: ArrayLike, unpaired: int = 0, false: int = 0, **more: ArrayLike
) -> Rocks:
    """One side's rows. Those of `unpaired` rocks and `false` detections are blank, as only their number was kept."""
    count = np.size(score)
    paired = Rocks.of(count, pair=np.arange(count), classes=classes, xyxy=xyxy, score=score, **more)
    return Rocks.concatenate([paired, Rocks.of(unpaired), Rocks.of(false, labelled=np.zeros(false))])


def frames_of_pairs(pairs_csv: bytes) -> list[ScoredFrame]:
    """Raises ValueError for a damaged file."""
    cells = load_csv(pairs_csv, _PAIR_FIELDS)
    keys = zip(cells["stream"].tolist(), from_text(cells["frame"]).tolist(), cells["stamp"].tolist(), strict=True)
    classes, frames, start = from_text(cells["class"]), [], 0
    for (stream, name, stamp), group in groupby(keys):
        rows = slice(start, start + len(list(group)))
        own = cells[rows]
        real = paired_rocks(classes[rows], own["real_xyxy"], own["real_iou"], brightness=own["brightness"])
        sim = paired_rocks(classes[rows], own["sim_xyxy"], own["sim_iou"])
        frames.append(ScoredFrame(stamp, name, real, sim, stream=stream))
        start = rows.stop
    return frames
