"""report.html, which is also the live page."""

import base64
import threading
from typing import Any

from jinja2 import Environment, PackageLoader

from ros2_ipd.report import figures
from ros2_ipd.run.result import Result, detector_name, figure
from ros2_ipd.stats.tally import Tally

WORST_ROCKS = 8
TEMPLATES = Environment(loader=PackageLoader("ros2_ipd.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()
_drawing = threading.Lock()  # matplotlib's font cache is for one thread


def render_page(tally: Tally, result: Result, live: dict[str, Any] | None = None) -> str:
    """One file that needs no network. With `live`, the window's figures, it also refreshes itself."""
    with _drawing:
        plots = [plot(tally) for plot in (figures.distributions, figures.scatter, figures.over_time) if result["pairs"]]
    return TEMPLATES.get_template("report.html").render(
        result=result,
        plots=plots,
        rocks=tally.breakdown.worst_rocks(WORST_ROCKS),
        detector=detector_name(result["settings"]),
        figure=figure,
        live=live,
    )
