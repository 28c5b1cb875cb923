"""ipd train detector [FOLDER]"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.base import Settings

CLEARLY_WORSE = 0.02  # in mean IoU


class Options(Settings):
    folder: Positional[Path | None] = Field(
        None, description="Labelled images. Default: lunar renders, made under --out."
    )
    out: Path = Field(description="Folder for detector.pt and the checkpoint. Run again to carry on.")
    steps: int = Field(5000, ge=1, description="Batches of 16 crops.")
    worlds: int = Field(600, ge=1, description="Lunar worlds to render, with six pictures each.")
    image_size: int = Field(640, ge=32, le=8192, multiple_of=32, description="Images are scaled to this longest side.")
    start_from: Path | None = Field(None, description="A YOLOv5n .pt to fine-tune, such as the shipped one.")
    masks: bool = Field(False, description="Train a segmentation model, from labels that have outlines.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.lunar_set import render_lunar_set
    from ros2_ipd.render.lunar.shots import SHOTS_PER_WORLD
    from ros2_ipd.training.detector import train_detector
    from ros2_ipd.training.examples import read_examples
    from ros2_ipd.training.held_out import held_out_scores
    from ros2_ipd.training.loop import append_to_log

    if options.folder:
        examples, names = read_examples(options.folder, options.image_size, options.masks)
    else:
        render_lunar_set(options.out / "lunar", options.worlds)
        examples, names = read_examples(options.out / "lunar", options.image_size, options.masks)
        examples = examples[: options.worlds * SHOTS_PER_WORLD]  # an earlier run may have rendered more
    history = train_detector(examples, names, options.image_size, options.steps, options.out, options.start_from)
    model = options.out / "detector.pt"
    after = held_out_scores(model, examples, names, options.image_size)
    before = held_out_scores(options.start_from, examples, names, options.image_size) if options.start_from else {}
    lines = [
        f"Held-out mean IoU of {kind}: "
        + (f"{before[kind]:.3f} before, {score:.3f} after." if kind in before else f"{score:.3f}.")
        for kind, score in after.items()
    ] or ["There are too few labelled pictures to hold any out, so nothing says how well it does."]
    if before and after["boxes"] < before["boxes"] - CLEARLY_WORSE:
        lines.append(
            f"It is worse than {options.start_from}, so keep that. Are all the rocks in each picture labelled? "
            "One that is not is learnt as ground."
        )
    append_to_log(options.out, *lines)
    if history.steps_taken:
        print(f"Wrote {model}", *lines, sep="\n")
    else:
        print(f"No step is left to take: {model} is the network of an earlier run, which finished.", *lines, sep="\n")
    return 0
