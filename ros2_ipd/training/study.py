"""The four experiments of Buck et al., and five with heads that choose between two depths."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ros2_ipd.datasets.depth_frames import DepthFrames
from ros2_ipd.datasets.shots import cube_sequence
from ros2_ipd.datasets.study_sets import SHOWN_BACKGROUND, render_cubes, render_lunar
from ros2_ipd.depth.accuracy import depth_accuracy
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.layers import EDGE_JUMP
from ros2_ipd.report.study import Finding, StudySettings, write_study_report
from ros2_ipd.training.depth import OBJECTIVES, Training, depth_range, train_depth
from ros2_ipd.training.depth_data import BundleDataset
from ros2_ipd.training.depth_scoring import predictions
from ros2_ipd.training.split import split_by_sequence

CUBE_DEPTHS = (10.0, 100.0)  # metres: what the networks can predict
NEAR_GROUND = 2.5  # metres
SHOWN_RANK = 0.9  # among the lunar test frames, by their edges on near ground; the very last are inside craters


class Experiment(NamedTuple):
    title: str
    objective: str
    aliased: bool = False


EXPERIMENTS = {
    1: Experiment("Anti-aliased depth", "mean"),
    2: Experiment("Aliased colour and depth", "centre", aliased=True),
    3: Experiment("Bundle, closest sample", "closest_sample"),
    4: Experiment("Bundle, nearest surface", "nearest_surface"),
    5: Experiment("Bundle, two layers", "two_layer"),
    6: Experiment("Bundle, two layers, squared", "two_layer_squared"),
    7: Experiment("One depth, mixture", "even_mixture"),
    8: Experiment("One depth, mixture, edges weighted", "mixture"),
    9: Experiment("Bundle, layered mixture", "layered"),
}


class Plan(NamedTuple):
    train: Sequence[int]
    test: Sequence[int]
    shown: Sequence[int]
    """The test frames that the report draws."""
    depths: tuple[float, float]
    augmented: bool
    """With crops and flips, as in `ipd train depth`."""


class StudyScene(NamedTuple):
    render: Callable[[Path, int, int], None]
    plan: Callable[[DepthFrames], Plan]
    defaults: StudySettings


def _plan_cubes(data: DepthFrames) -> Plan:
    train, test = range(0, len(data), 2), range(1, len(data), 2)
    shown = [frame for frame in test if data.sequences[frame] == cube_sequence(SHOWN_BACKGROUND)]
    return Plan(train, test, shown, CUBE_DEPTHS, augmented=False)


def _plan_lunar(data: DepthFrames) -> Plan:
    """The frame that is shown is picked by its truth alone, whatever the networks make of it."""
    train, test = split_by_sequence(data.sequences)
    by_edges = sorted(test, key=lambda frame: _near_edges(data.bundle(frame)))
    shown = by_edges[int(SHOWN_RANK * len(test))]
    return Plan(train, test, [shown], depth_range(data, train), augmented=True)


def _near_edges(bundle: DepthBundle) -> int:
    return int((bundle.edge_mask(EDGE_JUMP) & (bundle.farthest() < NEAR_GROUND)).sum())


SCENES = {
    "cubes": StudyScene(render_cubes, _plan_cubes, StudySettings("cubes", 64, 30, 3, tuple(EXPERIMENTS))),
    "lunar": StudyScene(render_lunar, _plan_lunar, StudySettings("lunar", 256, 20, 1, (7, 8, 9))),
}


def run_study(out: Path, settings: StudySettings) -> tuple[list[Finding], int]:
    """Render, train, test and report. Run it again to carry on.

    Returns the findings, and how many training steps this run took.
    """
    scene, side = SCENES[settings.scene], settings.side
    scene.render(out / "data", side, settings.every)
    frames = BundleDataset(out / "data").frames
    plan, findings, steps_taken = scene.plan(frames), [], 0
    for number in settings.experiments:
        title, objective, aliased = EXPERIMENTS[number]
        crop = (side, side) if plan.augmented else None
        data = BundleDataset(out / "data", OBJECTIVES[objective].target, crop, plan.augmented, aliased)
        accuracies = []
        for seed in range(settings.seeds):
            training = Training(objective, settings.network, plan.depths, settings.epochs, seed)
            folder = out / (f"experiment{number}_seed{seed}" if seed else f"experiment{number}")
            network, history = train_depth(data, plan.train, training, folder)
            steps_taken += history.steps_taken
            accuracies.append(depth_accuracy(predictions(network, data.frames, plan.test)))
            if not seed:
                examples = list(predictions(network, data.frames, plan.shown))
        image, _ = data.frames[plan.shown[0]]
        findings.append(Finding(f"{number}. {title}", objective, accuracies, image, examples))
    assert frames.camera
    write_study_report(out, findings, settings, frames.camera, len(frames))
    return findings, steps_taken
