"""ipd extract BAG"""

import logging
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.scoring import DetectorSettings, Side, StreamSettings, TopicSettings


class Options(TopicSettings, DetectorSettings):
    bag: Positional[Path] = Field(description="The bag to take frames from.")
    out: Path = Field(Path("frames"), description="A new folder for the images, poses and labels.")
    count: int | None = Field(None, ge=1, description="Pick this many distinct views. Default: every frame.")
    side: Side = Field("real", description="Whose frames, in a bag that holds both.")
    prelabel: bool = Field(False, description="Write the detector's boxes as a first draft of the labels.")
    bits: int | None = Field(None, ge=8, le=16, description="Bits used in 16-bit images. Default: measured.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.extract import extract_frames
    from ros2_ipd.detect.detector import Detector
    from ros2_ipd.sources.bags.reader import read_bag

    settings = StreamSettings(**options.model_dump(include=set(TopicSettings.model_fields)))
    (recording,) = read_bag(options.bag, {options.side: ["pose", "info"]}, settings)
    detector = Detector(options) if options.prelabel else None
    written = extract_frames(recording, options.out, options.count, detector, options.bits)
    for note in recording.notes:
        logging.warning(note)
    if detector:
        logging.warning(
            "Review every pre-label: boxes that the detector drew itself flatter it, and hide the rocks it missed."
        )
    print(f"Wrote {written} frames{' and their poses' if recording.poses else ''} to {options.out}.")
    print(f"Label them, keep their names, and pass the labels to `ipd score` with --{options.side}-labels.")
    return 0
