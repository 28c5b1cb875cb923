"""The depth study's report: study.json, study.png and report.html."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.depth.accuracy import Accuracy
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.files import write_whole
from ros2_ipd.report.study_figures import Shown, edge_histograms, side_views
from ros2_ipd.report.templating import TEMPLATES

FORMAT = 2


class StudySettings(NamedTuple):
    scene: str
    side: int
    epochs: int
    seeds: int
    experiments: tuple[int, ...]
    network: str = "unet"
    every: int = 1


class Finding(NamedTuple):
    title: str
    objective: str
    accuracies: Sequence[Accuracy]
    """One for each seed."""
    image: Pixels
    examples: Sequence[tuple[Floats, DepthBundle]]
    """What the first seed's network makes of some test frames. `image` is the first one's."""

    def over_seeds(self, summary: Callable[[list[float]], float] = fmean) -> Accuracy:
        known = {name: [run[name] for run in self.accuracies] for name in self.accuracies[0]}
        values = {name: [value for value in column if value is not None] for name, column in known.items()}
        return {name: summary(column) if column else None for name, column in values.items()}


def write_study_report(
    out: Path, findings: Sequence[Finding], settings: StudySettings, camera: Camera, images: int
) -> None:
    rows = [
        {
            "title": finding.title,
            "loss": finding.objective,
            **finding.over_seeds(),
            "least": finding.over_seeds(min),
            "greatest": finding.over_seeds(max),
            "runs": list(finding.accuracies),
        }
        for finding in findings
    ]
    shown = [Shown(finding.title, finding.objective, finding.image, finding.examples) for finding in findings]
    picture = edge_histograms(shown) if settings.scene == "cubes" else side_views(shown, camera)
    content = {"format": FORMAT, **settings._asdict(), "images": images, "experiments": rows}
    write_whole(out / "study.json", json.dumps(content, indent=2))
    write_whole(out / "study.png", picture)
    write_whole(out / "report.html", TEMPLATES.get_template("study.html").render(picture=picture, **content))
