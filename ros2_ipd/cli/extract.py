"""ipd extract BAG"""

import logging
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.repeatable import ModelOptions
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import Side, StreamSettings, TopicSettings


class Options(TopicSettings, ModelOptions):
    bag: Positional[Path] = Field(description="The bag to take frames from; with --label-twice, a folder too.")
    out: Path = Field(Path("frames"), description="A new folder for the images, poses and labels.")
    count: int | None = Field(
        None, ge=1, description="Pick this many distinct views. Default: all, or 10 to label twice."
    )
    side: Side = Field("real", description="Whose frames, in a bag that holds both.")
    prelabel: bool = Field(False, description="Write the detector's boxes as a first draft of the labels.")
    label_twice: bool = Field(False, description="Pick from the labelled real frames, for a second person to label.")
    real_labels: Path | None = Field(None, description="With --label-twice: the first labels, if they are kept apart.")
    bits: int | None = Field(None, ge=8, le=16, description="Bits used in 16-bit images. Default: measured.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.extract import extract_frames, extract_to_label_twice
    from ros2_ipd.detect.detector import Detector
    from ros2_ipd.sources.bags.reader import read_bag

    settings = StreamSettings(**options.model_dump(include=set(TopicSettings.model_fields)))
    if options.label_twice:
        if options.prelabel or options.side == "sim":
            raise IpdError("--label-twice is for real frames, and a draft would hide how two people differ.")
        written = extract_to_label_twice(
            options.bag, options.real_labels, settings, options.out, options.count, options.bits
        )
        print(f"Wrote {written} frames to {options.out}.")
        print("Have a second person label them under the same instructions, without seeing the first labels.")
        print("Keep their names, and pass the labels to `ipd score` or `ipd report` with --second-labels.")
        return 0
    (recording,) = read_bag(options.bag, {options.side: ["pose", "info"]}, settings)
    detector = Detector(options) if options.prelabel else None
    written = extract_frames(recording, options.out, options.count, detector, options.bits)
    for note in recording.notes:
        logging.warning(note)
    if detector:
        logging.warning(
            "The drafts only show where to look. Draw each box anew and add the rocks that they miss: "
            "the detector's own boxes flatter it, and get no verdict."
        )
    print(f"Wrote {written} frames{' and their poses' if recording.poses else ''} to {options.out}.")
    print(f"Label them, keep their names, and pass the labels to `ipd score` with --{options.side}-labels.")
    return 0
