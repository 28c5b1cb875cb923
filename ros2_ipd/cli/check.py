"""ipd check [SOURCE...]"""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption
from ros2_ipd.cli.repeatable import RecordingOptions
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import CONTACT_SHEET, OfflineSettings, TwinRunSettings


class Options(JsonOption, RecordingOptions, TwinRunSettings):
    sources: Positional[list[Path]] = Field(
        [], description="Folders or bags, as for `ipd score`. Default: live topics."
    )
    out: Path = Field(Path(CONTACT_SHEET), description="Where to write the contact sheet: a .jpg, a .png or a folder.")
    seconds: float = Field(5.0, gt=0, le=600, description="How long to listen to live topics.")


def run(options: Options) -> int:
    if options.sources:
        from ros2_ipd.run.rehearsal import check_recordings

        is_picture = options.out.suffix.lower() in (".jpg", ".jpeg", ".png")
        settings = OfflineSettings(**options.model_dump(include=set(TwinRunSettings.model_fields)), no_cache=True)
        checkup = check_recordings(
            options.sources, settings, options.out if is_picture else options.out / CONTACT_SHEET
        )
    elif options.scene:
        raise IpdError("--scene is checked against a recording. Name a bag or a folder.")
    else:
        from ros2_ipd.nodes.installed import require_ros

        options.refuse_settings_of_a_twin()
        require_ros()
        from ros2_ipd.nodes.listener import check_live

        checkup = check_live(options, options.seconds)
    print(json.dumps(asdict(checkup), indent=2) if options.as_json else checkup.text())
    return 2 if checkup.problems else 0
