"""The depth study's report: study.json, study.png and report.html."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.depth.accuracy import EDGE_JUMP
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.files import write_whole
from ros2_ipd.report.figures import REAL, SIM
from ros2_ipd.report.page import TEMPLATES

FORMAT = 1
TRUTHS = {"mean": DepthBundle.mean, "centre": DepthBundle.centre}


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
    bins = np.linspace(10, 70, 121).tolist()
    for (left, middle, right, histogram), finding in zip(grid, findings, strict=True):
        predicted, bundle = finding.examples[0]
        left.imshow(finding.image[..., ::-1])
        left.set_ylabel(finding.title, fontsize=9)
        middle.imshow(TRUTHS.get(finding.objective, DepthBundle.nearest)(bundle), "turbo", vmin=10, vmax=70)
        colours = right.imshow(predicted, "turbo", vmin=10, vmax=70)
        for axes in (left, middle, right):
            axes.set(xticks=[], yticks=[])
        edges = [(depth, truth, truth.edge_mask(EDGE_JUMP)) for depth, truth in finding.examples]
        true = np.concatenate([truth.samples(mask).ravel() for _, truth, mask in edges])
        histogram.hist(true, bins, density=True, color=REAL, alpha=0.5, label="True samples")
        histogram.hist(
            np.concatenate([depth[mask] for depth, _, mask in edges]),
            bins,
            density=True,
            color=SIM,
            alpha=0.7,
            label="Predicted",
        )
        histogram.set(yscale="log", ylim=(1e-4, 2))
    titles = ("Input", "Ground truth\n(of a bundle, the nearest)", "Prediction", "Edge pixels' depths, in metres")
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, fontsize=10)
    grid[0, 3].legend(frameon=False, loc="upper center", ncols=2, fontsize=8)
    figure.colorbar(colours, ax=grid[:, 2], shrink=0.3, label="Metres")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()
