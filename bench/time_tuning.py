"""`ipd tune` on hidden effects, and on the POLAR pairs."""

import json
import time
from pathlib import Path

from frames import render_frames, write_folders
from measure import IPD, POLAR, command, row, shown

from ros2_ipd.settings.rendering import Effects

HIDDEN = Effects(exposure=0.55, blur=1.3, shot_noise=0.04, read_noise=0.02)


def run(scratch: Path) -> None:
    inputs = {"40 frames with hidden effects": write_folders(scratch / "hidden", render_frames(40, HIDDEN, 640, 400))}
    if POLAR.is_dir():
        inputs["the POLAR pairs"] = POLAR / "real", POLAR / "sim"
    for name, folders in inputs.items():
        start = time.perf_counter()
        found = json.loads(command(*IPD, "tune", *folders, "--json"))
        changes = [f"{key} {found['before'][key]:.3f} → {found['after'][key]:.3f}" for key in ("ipd", "paired_ipd")]
        row(f"`ipd tune`, {name}", f"{shown(time.perf_counter() - start)}; held out: {', '.join(changes)}")
        row("… verdict", f"{found['verdict_text']} {found['tried']}; mattered: {list(found['mattered'])[:2]}")
