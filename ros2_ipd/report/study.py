"""The depth study's report: study.json, study.png and report.html."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.depth.accuracy import EDGE_JUMP
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.files import write_whole
from ros2_ipd.report.templating import REAL, SIM, TEMPLATES

FORMAT = 1
TRUTHS = {"mean": DepthBundle.mean, "centre": DepthBundle.centre}
NEAR, FAR = 10, 70  # metres: the ends of the colour scale and of the histograms
BINS = 120


class Finding(NamedTuple):
    title: str
    objective: str
    accuracy: dict[str, float | None]
    image: Pixels
    examples: Sequence[tuple[Floats, DepthBundle]]
    """The test frames with the background at 60 m. `image` is the first one's."""


def write_study_report(out: Path, findings: Sequence[Finding], settings: dict[str, int]) -> None:
    rows = [{"title": finding.title, "loss": finding.objective, **finding.accuracy} for finding in findings]
    picture = _figure(findings)
    write_whole(out / "study.json", json.dumps({"format": FORMAT, **settings, "experiments": rows}, indent=2))
    write_whole(out / "study.png", picture)
    write_whole(
        out / "report.html", TEMPLATES.get_template("study.html").render(rows=rows, picture=picture, **settings)
    )


def _figure(findings: Sequence[Finding]) -> bytes:
    figure = Figure((11, 2.1 * len(findings)), layout="constrained")
    grid = figure.subplots(len(findings), 4, width_ratios=(1, 1, 1, 2.2), squeeze=False)
    for (left, middle, right, histogram), finding in zip(grid, findings, strict=True):
        predicted, bundle = finding.examples[0]
        left.imshow(finding.image[..., ::-1])
        left.set_ylabel(finding.title, fontsize=9)
        truth = TRUTHS.get(finding.objective, DepthBundle.nearest)
        middle.imshow(truth(bundle), "turbo", vmin=NEAR, vmax=FAR)
        colours = right.imshow(predicted, "turbo", vmin=NEAR, vmax=FAR)
        for axes in (left, middle, right):
            axes.set(xticks=[], yticks=[])
        _draw_edge_depths(histogram, finding.examples)
    titles = ("Input", "Ground truth\n(of a bundle, the nearest)", "Prediction", "Edge pixels' depths, in metres")
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, fontsize=10)
    grid[0, 3].legend(frameon=False, loc="upper center", ncols=2, fontsize=8)
    figure.colorbar(colours, ax=grid[:, 2], shrink=0.3, label="Metres")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()


def _draw_edge_depths(axes: Axes, examples: Sequence[tuple[Floats, DepthBundle]]) -> None:
    true, predicted = [], []
    for depth, bundle in examples:
        edges = bundle.edge_mask(EDGE_JUMP)
        true.append(bundle.samples(edges).ravel())
        predicted.append(depth[edges])
    bins = np.linspace(NEAR, FAR, BINS + 1).tolist()
    axes.hist(np.concatenate(true), bins, density=True, color=REAL, alpha=0.5, label="True samples")
    axes.hist(np.concatenate(predicted), bins, density=True, color=SIM, alpha=0.7, label="Predicted")
    axes.set(yscale="log", ylim=(1e-4, 2))
