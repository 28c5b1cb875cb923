"""ipd depth-study"""

from pathlib import Path

from pydantic import Field

from ros2_ipd.settings.base import Settings


class Options(Settings):
    out: Path = Field(
        Path("depth_study"), description="Folder for the data, networks and report. Run again to carry on."
    )
    size: int = Field(64, ge=32, le=1024, description="The images' side, in pixels.")
    epochs: int = Field(30, ge=1, description="For each experiment.")
    every: int = Field(1, ge=1, description="Use one background depth in this many, for a quick look.")


def run(options: Options) -> int:
    from ros2_ipd.depth.accuracy import accuracy_text
    from ros2_ipd.training.study import run_study

    findings, steps_taken = run_study(options.out, options.size, options.epochs, options.every)
    if not steps_taken:
        print("No step is left to take: these are the networks of an earlier run, which finished.")
    for finding in findings:
        print(f"{finding.title}: {accuracy_text(finding.accuracy)}")
    print(f"Wrote {options.out / 'report.html'}")
    return 0
