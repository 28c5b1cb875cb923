"""The report's figures, as SVG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ros2_ipd.stats.blocks import FRAMES
from ros2_ipd.stats.breakdown import row_figures
from ros2_ipd.stats.tally import Tally

REAL, SIM, GAP, MUTED = "#1f5fa8", "#d9730d", "#7a5bb5", "#6b7280"
STRETCHES = 40


def distributions(tally: Tally) -> bytes:
    """The two CDFs. The area between them is the IPD."""
    axes = _axes(5.2, 3.9, "IoU", "Share of rocks at or below")
    histograms = tally.accumulator.histograms
    real, sim = np.cumsum(histograms, axis=1)[:, ::64] / histograms[0].sum()
    scores = np.linspace(0, 1, len(real))
    axes.plot(scores, real, color=REAL, label="Real")
    axes.plot(scores, sim, color=SIM, label="Simulated")
    axes.fill_between(scores, real, sim, color=GAP, alpha=0.25, linewidth=0, label="Area = IPD")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(frameon=False, loc="upper left")
    return _svg(axes)


def weighted_distributions(curves: Mapping[str, Sequence[float]]) -> bytes:
    """The same for unpaired sets."""
    axes = _axes(10.6, 3.9, "IoU", "Share of rocks at or below")
    scores = (np.arange(len(curves["real"])) + 0.5) / len(curves["real"])
    axes.plot(scores, curves["real"], color=REAL, label="Real")
    axes.plot(scores, curves["sim_weighted"], color=SIM, label="Simulated, in the real contexts")
    axes.plot(scores, curves["sim"], color=SIM, linestyle=":", label="Simulated, as it is")
    axes.fill_between(
        scores, curves["real"], curves["sim_weighted"], color=GAP, alpha=0.25, linewidth=0, label="Area = IPD"
    )
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(frameon=False, loc="upper left")
    return _svg(axes)


def scatter(tally: Tally) -> bytes:
    """Each sampled pair. A faithful simulator puts them on the diagonal."""
    axes = _axes(5.2, 3.9, "Real IoU", "Simulated IoU")
    _, real, sim = tally.breakdown.sample.T
    axes.plot((0, 1), (0, 1), color=MUTED, linewidth=0.8, linestyle="--")
    axes.plot(real, sim, "o", color=GAP, markersize=4, markeredgewidth=0, alpha=0.55 if len(real) < 400 else 0.3)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return _svg(axes)


def over_time(tally: Tally) -> bytes:
    """The IPD of each stretch of the run, and of all frames up to it."""
    axes = _axes(10.6, 2.6, "Paired frames, in order of time", "IPD")
    rows = tally.accumulator.blocks.rows
    table = np.array([rows[key] for key in sorted(rows)])
    table = np.add.reduceat(table, np.arange(0, len(table), -(-len(table) // STRETCHES)))
    edges = np.cumsum([0, *table[:, FRAMES]])
    axes.stairs([row_figures(row).ipd for row in table], edges, fill=True, color=GAP, alpha=0.3, label="Each stretch")
    axes.plot(edges[1:], [row_figures(row).ipd for row in table.cumsum(axis=0)], ".-", color=GAP, label="So far")
    axes.set(xlim=(0, edges[-1]), ylim=(0, 1.3 * axes.get_ylim()[1]))
    axes.legend(frameon=False, ncols=2, loc="upper left")
    return _svg(axes)


def _axes(width: float, height: float, x_label: str, y_label: str) -> Axes:
    figure = Figure((width, height))
    axes = figure.add_axes((0.7 / width, 0.55 / height, 1 - 0.85 / width, 1 - 0.65 / height))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e5e7eb", linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def _svg(axes: Axes) -> bytes:
    buffer, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with rc_context({"svg.hashsalt": "ipd"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
