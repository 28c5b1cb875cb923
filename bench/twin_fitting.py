"""Fit twins to the POLAR views, and to a path tracer under hidden settings: `python bench/twin_fitting.py`."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import IPD, POLAR, command

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "test"))
from hidden_reality import PATH_TRACER, Reality, degrees_between, mounted  # noqa: E402
from polar_views import LAMPS, likeness, view_in, write_polar_view  # noqa: E402
from yards import CAMERA, jumping, write_yard  # noqa: E402

from ros2_ipd.settings.twin import read_twin  # noqa: E402

SEEDS = range(102, 105)
FRAMES = 40


def tuned(*words: object, out: Path) -> tuple[dict, float]:
    start = time.perf_counter()
    return json.loads(command(*IPD, "tune", *words, "--out", out, "--json")), time.perf_counter() - start


def polar(scratch: Path) -> None:
    print("| view | centres apart | correlation | stops | lamp's azimuth off by | `ipd` | time |")
    before, after = [], []
    for name, (true_x, true_y) in LAMPS.items():
        folder, scene = write_polar_view(POLAR, name, scratch)
        ladder, seconds = tuned(folder, "--scene", scene, out=folder.with_suffix(".out"))
        twin = folder.with_suffix(".out") / "twin.yaml"
        for rows, words in ((before, ("--scene", scene)), (after, ("--twin", twin))):
            command(*IPD, "score", folder, *words, "--keep-sim", kept := Path(tempfile.mkdtemp(dir=scratch)))
            rows.append(likeness(view_in(folder, name), view_in(kept, name)))
        x, y, _ = map(float, read_twin(twin).settings["lamp"].split())
        off = abs(np.degrees(np.arctan2(y, x) - np.arctan2(true_y, true_x)))
        ipds = f"{ladder['before']['ipd']:.3f} → {ladder['after']['ipd']:.3f}"
        print(f"| {name} | {medians(before[-1:], after[-1:])} | {off:.1f}° | {ipds} | {seconds:.0f} s |", flush=True)
    print(f"| all {sum(len(row[0]) for row in after)} rocks | {medians(before, after)} |\n")


def medians(before: list, after: list) -> str:
    old, new = ([np.median(np.concatenate(each)) for each in zip(*rows, strict=True)] for rows in (before, after))
    return f"{old[0]:.0f} → {new[0]:.1f} px | {old[1]:.2f} → {new[1]:.2f} | {old[2]:+.1f} → {new[2]:+.2f}"


def path_traced(scratch: Path) -> None:
    print("| seed | simulator | mount off by | sun off by | held-out `ipd` | time |")
    scene = write_yard(scratch / "yard")
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        position, angles = rng.normal(0, 0.04, 3), rng.normal(0, 1.2, 3)
        sun = {"sun_azimuth": rng.uniform(0, 360), "sun_elevation": rng.uniform(10, 45)}
        sensor = {"exposure": rng.uniform(0.7, 1.5), "blur": rng.uniform(1, 2), "read_noise": rng.uniform(0.01, 0.03)}
        reality = Reality(
            scene, lambda camera, own=(position, angles): mounted(camera, *own), simulator=PATH_TRACER, **sun, **sensor
        )
        visit = reality.visit(scratch / str(seed), jumping(FRAMES, CAMERA.scaled(1.5)))
        for simulator in ("builtin", "gazebo"):
            ladder, seconds = tuned(visit, "--scene", scene, "--simulator", simulator, out=scratch / "out")
            fit, old, new = read_twin(scratch / "out/twin.yaml"), ladder["before"]["ipd"], ladder["after"]["ipd"]
            metres, degrees = (
                np.linalg.norm(fit.camera.position - position),
                np.linalg.norm(fit.camera.rpy_degrees - angles),
            )
            off = degrees_between([fit.settings[name] for name in sun], sun.values())
            figures = (
                f"{1000 * metres:.1f} mm, {degrees:.2f}° | {off:.1f}° | {old:.3f} → {new:.3f} ({new / old - 1:+.0%})"
            )
            print(f"| {seed} | {simulator} | {figures} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    os.environ["PATH"] += f"{os.pathsep}{ROOT / '.gazebo/bin'}"
    with tempfile.TemporaryDirectory() as scratch:
        if POLAR.is_dir():
            polar(Path(scratch))
        path_traced(Path(scratch))
