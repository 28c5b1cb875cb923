"""report.html, which is also the live page."""

import base64
import threading
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

from ros2_ipd.files import write_whole
from ros2_ipd.report import figures
from ros2_ipd.report.summary import figure, net_ipd_text, task_text
from ros2_ipd.run.folder import REPORT
from ros2_ipd.run.result import Result
from ros2_ipd.stats.tally import Tally

WORST_ROCKS = 8
PLOTS = (figures.distributions, figures.scatter, figures.over_time)
TEMPLATES = Environment(loader=PackageLoader("ros2_ipd.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()
_drawing = threading.Lock()  # matplotlib's font cache is for one thread


class Banner(NamedTuple):
    """How the latest frames of a live run are doing."""

    level: str
    message: str
    trouble: str


def render_page(tally: Tally, result: Result, live: Banner | None = None) -> str:
    """One file that needs no network. With `live`, it also refreshes itself."""
    with _drawing:
        plots = [plot(tally) for plot in PLOTS] if result.pairs else []
        plots += [figures.weighted_distributions(result.distributions)] if result.distributions else []
    return TEMPLATES.get_template("report.html").render(
        result=result,
        plots=plots,
        rocks=tally.breakdown.worst_rocks(WORST_ROCKS),
        recipe=_recipe(result),
        figure=figure,
        task_text=task_text,
        net_ipd=net_ipd_text(result),
        live=live,
    )


def write_report(folder: Path, tally: Tally, result: Result) -> None:
    write_whole(folder / REPORT, render_page(tally, result))


def _recipe(result: Result) -> dict[str, object]:
    """What it takes to repeat the run."""
    recipe: dict[str, object] = {"tag": result.tag, "date": result.date, **result.inputs}
    if simulator := result.simulator:
        recipe |= {"simulator": simulator.name, "scene": simulator.scene, **simulator.values, **simulator.options}
    if result.settings:
        recipe |= result.settings.model_dump(exclude={"tasks"})
    waivers = [name if limit is None else f"{name}={limit:g}" for name, limit in result.criteria.waivers.items()]
    recipe |= {"waive": ", ".join(waivers), "second_labels": ", ".join(result.criteria.second_labels)}
    recipe["ros2_ipd"] = result.version
    return {name: value for name, value in recipe.items() if value not in (None, "")}
