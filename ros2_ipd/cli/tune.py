"""ipd tune REAL SIM"""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import RecordingSettings


class Options(JsonOption, RecordingSettings):
    sources: Positional[list[Path]] = Field(description="REAL SIM, each a folder or a bag; or one bag with both sides.")
    out: Path | None = Field(None, description="Write effects.yaml and tune.json here.")
    frames: int = Field(40, ge=4, le=1000, description="The most frames to use; they are held in memory.")
    trials: int = Field(120, ge=0, description="Sets of effects to try.")


def run(options: Options) -> int:
    from ros2_ipd.camera.sensor import format_effects
    from ros2_ipd.files import move_aside, write_whole
    from ros2_ipd.scoring.scorer import FrameScorer
    from ros2_ipd.settings.rendering import Effects
    from ros2_ipd.sources.plan import plan_frames
    from ros2_ipd.tune.search import tune_effects

    if options.sim_effects or options.labels == "none":
        raise IpdError("Tuning needs labels, and starts from the plain simulated images: leave out --sim-effects.")
    plan = plan_frames(options.sources, options)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    with closing(FrameScorer(options)) as scorer:
        found = tune_effects(plan, scorer, options.frames, options.trials)
    print(json.dumps(found, indent=2) if options.as_json else _text(found))
    if options.out:
        move_aside(options.out, ("effects.yaml", "tune.json"))
        write_whole(options.out / "effects.yaml", format_effects(Effects(**found["effects"])))
        write_whole(options.out / "tune.json", json.dumps(found, indent=2))
    return 0


def _text(found: dict[str, Any]) -> str:
    from ros2_ipd.run.result import detector_name, figure

    lines = [
        found["verdict_text"],
        f"Fitted on {found['fit_frames']} frames and judged on {found['held_out_frames']} others.",
        "",
    ]
    for when in ("before", "after"):
        lines.append(
            f"  {when.title():<7} IPD {figure(found[when], 'ipd')}, paired {figure(found[when], 'paired_ipd')}"
        )
    lines.append("")
    for name, loss in found["mattered"].items():
        lines.append(f"  {name:<12} {found['effects'][name]:<8g} without it, IPD plus paired IPD moves by {loss:+.3f}")
    return "\n".join([*lines, f"Detector: {detector_name(found['settings'])}"])
