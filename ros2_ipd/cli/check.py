"""ipd check [BAG]"""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption
from ros2_ipd.cli.repeatable import RecordingOptions


class Options(JsonOption, RecordingOptions):
    sources: Positional[list[Path]] = Field(
        [], description="One bag, or a real and a simulated one. Default: live topics."
    )
    seconds: float = Field(5.0, gt=0, le=600, description="How long to listen to live topics.")


def run(options: Options) -> int:
    from ros2_ipd.scoring.checkup import check_recordings

    if options.sources:
        checkup = check_recordings(options.sources, options)
    else:
        from ros2_ipd.nodes.installed import require_ros

        require_ros()
        from ros2_ipd.nodes.listener import check_live

        checkup = check_live(options, options.seconds)
    print(json.dumps(asdict(checkup), indent=2) if options.as_json else checkup.text())
    return 2 if checkup.problems else 0
