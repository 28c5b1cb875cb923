"""ipd tune REAL SIM"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption
from ros2_ipd.cli.repeatable import LabelOptions

if TYPE_CHECKING:
    from ros2_ipd.tune.search import Tuning


class Options(JsonOption, LabelOptions):
    sources: Positional[list[Path]] = Field(description="REAL SIM, each a folder or a bag; or one bag with both sides.")
    out: Path | None = Field(None, description="Write effects.yaml and tune.json here.")
    frames: int = Field(40, ge=4, le=1000, description="The most frames to use; they are held in memory.")
    trials: int = Field(120, ge=0, description="Sets of effects to try.")


def run(options: Options) -> int:
    from ros2_ipd.camera.sensor import format_effects
    from ros2_ipd.files import move_aside, write_whole
    from ros2_ipd.tune.search import tune_effects

    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    tuning = tune_effects(options.sources, options, options.frames, options.trials)
    as_json = json.dumps(tuning.model_dump(mode="json"), indent=2)
    print(as_json if options.as_json else _text(tuning))
    if options.out:
        move_aside(options.out, ("effects.yaml", "tune.json"))
        write_whole(options.out / "effects.yaml", format_effects(tuning.effects))
        write_whole(options.out / "tune.json", as_json)
    return 0


def _text(tuning: "Tuning") -> str:
    from ros2_ipd.report.summary import figure

    lines = [
        tuning.verdict_text,
        f"Fitted on {tuning.fit_frames} frames and judged on {tuning.held_out_frames} others.",
        "",
    ]
    for when, summary in (("Before", tuning.before), ("After", tuning.after)):
        lines.append(f"  {when:<7} IPD {figure(summary, 'ipd')}, paired {figure(summary, 'paired_ipd')}")
    lines.append("")
    for name, loss in tuning.mattered.items():
        value = getattr(tuning.effects, name)
        lines.append(f"  {name:<12} {value:<8g} without it, IPD plus paired IPD moves by {loss:+.3f}")
    return "\n".join([*lines, f"Detector: {tuning.settings.detector_name}"])
