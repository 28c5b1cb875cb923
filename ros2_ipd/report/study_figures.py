"""The depth study's pictures."""

import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ros2_ipd.arrays import Array, Floats, Pixels
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.points import points_of
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.layers import EDGE_JUMP
from ros2_ipd.report.templating import MUTED, REAL, SIM

TRUTHS = {"mean": DepthBundle.mean} | dict.fromkeys(("centre", "even_mixture", "mixture"), DepthBundle.centre)
NEAR, FAR = 10, 70  # metres: the ends of the cubes' colour scale and histograms
BINS = 120
TITLE_WIDTH = 24  # characters
SHOWN_DEPTHS = (0.0, 0.9)  # quantiles: the ground beyond runs on to the horizon
STRIP = 0.06  # share of the columns that a side view holds; with more, one rock would hide another


class Shown(NamedTuple):
    title: str
    objective: str
    image: Pixels
    examples: Sequence[tuple[Floats, DepthBundle]]


def edge_histograms(findings: Sequence[Shown]) -> bytes:
    """For the cubes."""
    figure = Figure((11, 2.1 * len(findings)), layout="constrained")
    grid = figure.subplots(len(findings), 4, width_ratios=(1, 1, 1, 2.2), squeeze=False)
    for (left, middle, right, histogram), finding in zip(grid, findings, strict=True):
        predicted, bundle = finding.examples[0]
        left.imshow(finding.image[..., ::-1])
        left.set_ylabel(textwrap.fill(finding.title, TITLE_WIDTH), fontsize=9)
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
    return _png(figure)


def side_views(findings: Sequence[Shown], camera: Camera) -> bytes:
    """For lunar worlds: the truth and each prediction, as a picture and as points seen from the side."""
    _, bundle = findings[0].examples[0]
    truth, edges = bundle.centre(), bundle.edge_mask(EDGE_JUMP)
    hits = np.isfinite(truth)
    near, far = np.quantile(truth[hits], SHOWN_DEPTHS)
    strip = _strip_with_most(edges & (bundle.farthest() < far))
    shown = strip & (truth <= far)
    _, down, forward = points_of(truth, camera)[shown].T
    levelling = np.exp(-1j * np.arctan(np.polyfit(forward, -down, 1)[0]))  # turns the ground level
    depths = {"Truth": truth} | {finding.title: finding.examples[0][0] for finding in findings}
    figure = Figure((11, 2.1 * len(depths)), layout="constrained")
    grid = figure.subplots(len(depths), 2, sharex="col", sharey="col", width_ratios=(1, 4), squeeze=False)
    for (picture, side), (title, depth) in zip(grid, depths.items(), strict=True):
        picture.imshow(np.where(hits, depth, np.nan), "turbo", norm="log", vmin=near, vmax=far)
        picture.set(xticks=[], yticks=[])
        _, down, forward = points_of(depth, camera)[shown].T
        points = (forward - 1j * down) * levelling
        for chosen, colour, label in ((~edges[shown], MUTED, "Other pixels"), (edges[shown], SIM, "Edge pixels")):
            side.scatter(points[chosen].real, points[chosen].imag, s=4, color=colour, linewidths=0, label=label)
        side.set_title(title, loc="left", fontsize=10)
    grid[0, 0].imshow(findings[0].image[..., ::-1])
    for border in np.flatnonzero(strip)[[0, -1]]:
        grid[0, 0].axvline(border, color=SIM, linewidth=1)
    grid[0, 1].legend(frameon=False, markerscale=3, fontsize=8)
    grid[-1, 1].set_xlabel("The marked columns from the side: metres along the ground, and above the camera")
    return _png(figure)


def _strip_with_most(pixels: Array) -> Array:
    """A mask of neighbouring columns."""
    columns = np.arange(pixels.shape[1])
    width = max(1, round(STRIP * len(columns)))
    left = np.convolve(pixels.sum(axis=0), np.ones(width), "valid").argmax()
    return np.asarray((columns >= left) & (columns < left + width))


def _png(figure: Figure) -> bytes:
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
