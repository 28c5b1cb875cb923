"""The four experiments of Buck et al., and a fifth."""

from pathlib import Path
from typing import NamedTuple

from ros2_ipd.datasets.data_set import claim_folder, write_missing_frames
from ros2_ipd.datasets.recipe import Recipe
from ros2_ipd.datasets.rendered_set import ShotRenderer, render_inputs
from ros2_ipd.datasets.shots import cube_sequence, cube_shots
from ros2_ipd.depth.accuracy import depth_accuracy
from ros2_ipd.render import cubes
from ros2_ipd.report.study import Finding, write_study_report
from ros2_ipd.settings.twin import TwinSettings
from ros2_ipd.training.depth import OBJECTIVES, predictions, train_depth
from ros2_ipd.training.depth_data import BundleDataset

DEPTHS = (10.0, 100.0)  # metres: what the networks can predict
SHOWN_BACKGROUND = 60  # metres
FACTOR = 10


class Experiment(NamedTuple):
    title: str
    objective: str
    aliased: bool = False


EXPERIMENTS = (
    Experiment("Anti-aliased depth", "mean"),
    Experiment("Aliased colour and depth", "centre", aliased=True),
    Experiment("Bundle, closest sample", "closest_sample"),
    Experiment("Bundle, nearest surface", "nearest_surface"),
    Experiment("Bundle, two layers", "two_layer"),
)


def run_study(out: Path, side: int, epochs: int, every: int = 1) -> tuple[list[Finding], int]:
    """Render, train, test and report. Run it again to carry on. `every` thins out the backgrounds.

    Returns the findings, and how many training steps this run took.
    """
    images = _render_data(out / "data", side, every)
    findings, steps_taken = [], 0
    for number, (title, objective, aliased) in enumerate(EXPERIMENTS, 1):
        data = BundleDataset(out / "data", OBJECTIVES[objective].target, aliased=aliased)
        train, test = range(0, len(data), 2), range(1, len(data), 2)
        network, history = train_depth(data, train, objective, DEPTHS, epochs, out / f"experiment{number}")
        steps_taken += history.steps_taken
        accuracy = depth_accuracy(predictions(network, data.frames, test))
        shown = [frame for frame in test if data.frames.sequences[frame] == cube_sequence(SHOWN_BACKGROUND)]
        examples = list(predictions(network, data.frames, shown))
        image, _ = data.frames[shown[0]]
        findings.append(Finding(f"{number}. {title}", objective, accuracy, image, examples))
    write_study_report(out, findings, {"side": side, "epochs": epochs, "images": images})
    return findings, steps_taken


def _render_data(folder: Path, side: int, every: int) -> int:
    """One background in `every`, among them the one that the report shows. Returns the number of frames."""
    first = cubes.BACKGROUNDS.index(SHOWN_BACKGROUND) % every
    settings = TwinSettings(scene="cubes")
    frames = ShotRenderer(settings, FACTOR).plan(list(cube_shots(side, cubes.BACKGROUNDS[first::every])))
    inputs = render_inputs(settings, cubes.cube_camera(side), has_poses=False)
    claim_folder(folder, Recipe({"side": side, "every": every}, {"scene": "cubes"}, inputs, reads_files=False), frames)
    write_missing_frames(folder, frames, "Rendering")
    return len(frames)
