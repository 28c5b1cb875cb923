"""report.html, which is also the live page, and the page of `ipd compare`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.report.markdown import summary_markdown
from ros2_ipd.report.page_data import Sheet, constants, jpeg_address, sheet_data
from ros2_ipd.report.summary import difference_text, figure, net_ipd_text, task_text
from ros2_ipd.report.templating import TEMPLATES
from ros2_ipd.run.entry import Entry
from ros2_ipd.run.folder import REPORT, SUMMARY
from ros2_ipd.run.gallery import KEPT, Gallery, Snapshot, key_of
from ros2_ipd.run.ranking import Ranking
from ros2_ipd.run.result import Result
from ros2_ipd.run.run import Run
from ros2_ipd.run.state import STATE
from ros2_ipd.settings.scoring import SIDES
from ros2_ipd.stats.sample import Capacity, FrameSample
from ros2_ipd.table import ScoredFrame

SHOWN = Capacity(frames=16_384, rows=480_000)  # for all of a page's sheets together
CLOSE_UPS, FEWEST_PICTURED = 16, 3
IN_HISTORY = ("run", "tag", "date", "ipd", "ipd_interval", "is_ranked")
SCRIPTS = ("view", "sheets", "figures", "drawing", "charts", "viewer", "rocks", "controls", "main")


class Banner(NamedTuple):
    """How the latest frames of a live run are doing."""

    level: str
    message: str
    trouble: str


class Contents(NamedTuple):
    """What a page takes from a run. It stays as it is while the run goes on."""

    result: Result
    sheets: list[Sheet]
    snapshots: dict[str, Snapshot]

    @classmethod
    def of(cls, run: Run, result: Result, final: bool) -> "Contents":
        numbers = [number for number, task in enumerate(run.spec.tasks) if task.name in result.tasks] or [0]
        counted = run.sampled_frames(_share_of(SHOWN, len(numbers)) if final else None)
        pictured = run.pictured_frames(counted)
        extra, sheets = _not_among(counted, pictured), []
        for number in numbers:
            name = run.spec.tasks[number].name
            own, own_extra = ([frame.under(number) for frame in each] for each in (counted, extra))
            close_ups = [] if number else run.tally.breakdown.worst_rocks(CLOSE_UPS)
            sheets.append(Sheet(name, result.tasks.get(name, result), own, own_extra, close_ups, pictures=0))
        return cls(result, sheets, _unambiguous(run.gallery, [*counted, *pictured]))


def render_page(contents: Contents, live: Banner | None = None, with_scripts: bool = True) -> str:
    """One file that needs no network. With `live`, it refreshes itself, and asks the monitor for its pictures."""
    result = contents.result
    pictures = _addresses(contents.snapshots, served=live is not None)
    return _render(
        "report.html",
        contents.sheets,
        [pictures],
        {"unpaired": result.is_unpaired, "live": live is not None},
        with_scripts=with_scripts,
        result=result,
        recipe=_recipe(result),
        net_ipd=net_ipd_text(result),
        live=live,
    )


def write_report(folder: Path, run: Run, result: Result, final: bool = True) -> None:
    write_whole(folder / REPORT, render_page(Contents.of(run, result, final)))
    write_whole(folder / SUMMARY, summary_markdown(result))


def write_comparison(out: Path, ranking: Ranking, entries: Sequence[Entry]) -> None:
    file = out if out.suffix.lower() == ".html" else out / REPORT
    if file.name == REPORT and (file.parent / STATE).exists():
        raise IpdError(f"{file} is the report of a run. Choose another --out.")
    write_whole(file, _comparison_page(ranking, entries))


def _comparison_page(ranking: Ranking, entries: Sequence[Entry]) -> str:
    """Every run's fair sample is of the same frames, so each rock in those is seen under every simulator."""
    by_name, sheets, pictures = {entry.name: entry for entry in entries}, [], []
    for number, ranked in enumerate(ranking.runs):
        entry = by_name[ranked.run]
        sample: FrameSample[ScoredFrame] = FrameSample(_share_of(SHOWN, len(entries)))
        for frame in entry.frames:
            sample.add(frame, frame.rows)
        gallery = Gallery(entry.run.gallery.snapshots.values(), max(FEWEST_PICTURED, KEPT // len(entries)))
        gallery.remember(entry.frames)
        extra = _not_among(sample.items, list(gallery.frames.values()))
        name = f"{ranked.tag} ({ranked.run})" if ranked.tag else ranked.run
        sheets.append(Sheet(name, entry.figures, sample.items, extra, [], number))
        pictures.append(_addresses(_unambiguous(gallery, entry.frames), served=False))
    history = [{name: getattr(run, name) for name in IN_HISTORY} for run in ranking.runs]
    facts = {"unpaired": entries[0].result.is_unpaired, "live": False, "history": history}
    return _render("comparison.html", sheets, pictures, facts, with_scripts=True, ranking=ranking)


def _render(
    template: str, sheets: Sequence[Sheet], pictures: Sequence[object], facts: Mapping[str, Any], **values: Any
) -> str:
    data = {"sheets": [sheet_data(sheet) for sheet in sheets], "pictures": pictures, **constants(), **facts}
    scripts = [files("plotly") / "package_data/plotly.min.js"]
    scripts += [files("ros2_ipd.report") / f"scripts/{name}.js" for name in SCRIPTS]
    words: dict[str, Callable[..., str]] = {"figure": figure, "task_text": task_text, "difference": difference_text}
    texts = [script.read_text("utf-8") for script in scripts] if values["with_scripts"] else []
    kept, whole = sum(not frame.refusal for frame in sheets[0].counted), sheets[0].figures.frames
    sampled = f"They are of an even sample: {kept:,} of the {whole:,} frames." if 0 < kept < whole else ""
    return TEMPLATES.get_template(template).render(data=data, sampled=sampled, scripts=texts, **words, **values)


def _unambiguous(gallery: Gallery, frames: Sequence[ScoredFrame]) -> dict[str, Snapshot]:
    """Where a live clock went back, two views share a stamp, and a picture could get the other one's boxes."""
    layouts: defaultdict[str, set[bytes]] = defaultdict(set)
    for frame in frames:
        if (key := key_of(frame)) in gallery.snapshots:
            layouts[key].add(np.vstack([frame.real.xyxy, frame.sim.xyxy]).round(2).tobytes())
    return {key: snapshot for key, snapshot in gallery.snapshots.items() if len(layouts[key]) <= 1}


def _addresses(snapshots: Mapping[str, Snapshot], served: bool) -> dict[str, list[str]]:
    return {
        key: [
            f"pictures/{key}/{side}" if served and jpeg else jpeg_address(jpeg)
            for side, jpeg in zip(SIDES, snapshot.jpegs, strict=True)
        ]
        for key, snapshot in snapshots.items()
        if any(snapshot.jpegs)
    }


def _share_of(capacity: Capacity, sheets: int) -> Capacity:
    return Capacity(capacity.frames // sheets, capacity.rows // sheets)


def _not_among(counted: Sequence[ScoredFrame], frames: Sequence[ScoredFrame]) -> list[ScoredFrame]:
    keys = set(map(key_of, counted))
    return [frame for frame in frames if key_of(frame) not in keys]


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
