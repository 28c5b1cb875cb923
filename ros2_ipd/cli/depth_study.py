"""ipd depth-study"""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ros2_ipd.settings.base import Settings


class Options(Settings):
    out: Path = Field(
        Path("depth_study"), description="Folder for the data, networks and report. Run again to carry on."
    )
    scene: Literal["cubes", "lunar"] = Field("cubes", description="lunar tests on worlds that were not trained on.")
    size: int | None = Field(None, ge=32, le=1024, description="The images' side. Default: 64, or 256 for lunar.")
    epochs: int | None = Field(None, ge=1, description="For each network. Default: 30, or 20 for lunar.")
    seeds: int | None = Field(None, ge=1, description="Networks for each experiment. Default: 3, or 1 for lunar.")
    only: list[Literal[1, 2, 3, 4, 5, 6, 7, 8, 9]] = Field(
        [], description="These experiments. Default: all, or the best three for lunar."
    )
    network: Literal["unet", "monodepth2"] = Field("unet", description="As in `ipd train depth`.")
    every: int = Field(1, ge=1, description="Use one background depth or world in this many, for a quick look.")


def run(options: Options) -> int:
    from ros2_ipd.depth.accuracy import accuracy_text
    from ros2_ipd.training.study import SCENES, run_study

    defaults = SCENES[options.scene].defaults
    settings = defaults._replace(
        side=options.size or defaults.side,
        epochs=options.epochs or defaults.epochs,
        seeds=options.seeds or defaults.seeds,
        experiments=tuple(sorted(set(options.only))) or defaults.experiments,
        network=options.network,
        every=options.every,
    )
    findings, steps_taken = run_study(options.out, settings)
    if not steps_taken:
        print("No step is left to take: these are the networks of an earlier run, which finished.")
    for finding in findings:
        print(f"{finding.title}: {accuracy_text(finding.over_seeds())}")
    print(f"Wrote {options.out / 'report.html'}")
    return 0
