"""pairs.csv: one row for each paired rock."""

import csv
import io

from ros2_ipd.table import FrameScore

_CORNERS = [f"{side}_{corner}" for side in ("real", "sim") for corner in ("x0", "y0", "x1", "y1")]
HEADER = ",".join(["stream", "frame", "stamp_ns", "class", "real_iou", "sim_iou", *_CORNERS, "brightness"]) + "\r\n"


def format_pairs(score: FrameScore, stream: int = 0) -> str:
    """One frame's rows."""
    text = io.StringIO()
    writer = csv.writer(text)
    for pair, name in enumerate(score.classes.tolist()):
        ious = (f"{side[pair]:.6f}" for side in (score.real_iou, score.sim_iou))
        pixels = (f"{value:.2f}" for value in (*score.real_xyxy[pair], *score.sim_xyxy[pair], score.brightness[pair]))
        writer.writerow([stream, _as_text(score.name), score.stamp, _as_text(name), *ious, *pixels])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell
