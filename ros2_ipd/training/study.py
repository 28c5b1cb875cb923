"""The four experiments of Buck et al., and a fifth."""

from pathlib import Path
from typing import NamedTuple

from ros2_ipd.datasets.data_set import claim_folder, render_shots
from ros2_ipd.datasets.shots import cube_shots
from ros2_ipd.depth.accuracy import depth_accuracy
from ros2_ipd.report.study import Finding, write_study_report
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.training.depth import OBJECTIVES, predictions, train_depth
from ros2_ipd.training.depth_data import BundleDataset

DEPTHS = (10.0, 100.0)
SHOWN = "060m"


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


def run_study(out: Path, side: int, epochs: int, every: int = 1) -> list[Finding]:
    """Render, train, test and report. Run it again to carry on. `every` thins out the backgrounds."""
    shots = [shot for shot in cube_shots(side) if (int(shot.name[:3]) - int(SHOWN[:3])) // 3 % every == 0]
    claim_folder(out / "data", {"scene": "cubes", "side": side, "every": every})
    render_shots(out / "data", shots, 10, Effects())
    findings = []
    for number, (title, objective, aliased) in enumerate(EXPERIMENTS, 1):
        data = BundleDataset(out / "data", OBJECTIVES[objective][0], aliased=aliased)
        train, test = range(0, len(data), 2), range(1, len(data), 2)
        network, _ = train_depth(data, train, objective, DEPTHS, epochs, out / f"experiment{number}")
        shown = [frame for frame in test if data.frames.sequences[frame] == SHOWN]
        accuracy = depth_accuracy(predictions(network, data.frames, test))
        examples = list(predictions(network, data.frames, shown))
        findings.append(Finding(f"{number}. {title}", objective, accuracy, data.frames[shown[0]][0], examples))
    write_study_report(out, findings, {"side": side, "epochs": epochs, "images": len(shots)})
    return findings
