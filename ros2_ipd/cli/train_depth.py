"""ipd train depth DATA"""

from pathlib import Path
from typing import Literal

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.base import Settings
from ros2_ipd.text import printable


class Options(Settings):
    data: Positional[Path] = Field(description="What `ipd render` or `ipd fold` wrote, or a bag of bundled_depth.")
    out: Path = Field(description="Folder for depth.pt, the checkpoint and the log. Run again to carry on.")
    loss: Literal["layered", "mixture", "two_layer", "nearest_surface", "closest_sample", "centre", "mean"] = Field(
        "layered", description="centre and mean are log_mse on aliased and anti-aliased depth."
    )
    network: Literal["unet", "monodepth2"] | None = Field(
        None, description="Default: unet, or monodepth2 with --imagenet."
    )
    epochs: int = Field(30, ge=1, description="Passes over the training frames.")
    crop: int = Field(512, ge=32, description="The greatest side of the random crops, in pixels.")
    seed: int = Field(0, ge=0, le=2**31, description="For the first weights, and the order of the frames.")
    imagenet: bool = Field(False, description="Download timm/resnet18.a1_in1k, and start the encoder from it.")


def run(options: Options) -> int:
    from ros2_ipd.depth.accuracy import accuracy_text, against_a_constant, depth_accuracy
    from ros2_ipd.training.depth import OBJECTIVES, Training, depth_range, train_depth
    from ros2_ipd.training.depth_data import BundleDataset
    from ros2_ipd.training.depth_scoring import predictions
    from ros2_ipd.training.loop import append_to_log
    from ros2_ipd.training.split import split_by_sequence

    data = BundleDataset(options.data, OBJECTIVES[options.loss].target, (options.crop, options.crop), flip=True)
    train, test = split_by_sequence(data.frames.sequences)
    depths, kind = depth_range(data.frames, train), options.network or ("monodepth2" if options.imagenet else "unet")
    training = Training(options.loss, kind, depths, options.epochs, options.seed, options.imagenet)
    network, history = train_depth(data, train, training, options.out)
    model, losses = options.out / "depth.pt", history.losses
    if history.steps_taken:
        lines = [
            f"Wrote {model}, for {depths[0]:.2f} to {depths[1]:.2f} m.",
            f"The loss went from {losses[0]:.4f} to {losses[-1]:.4f} on {len(train)} frames.",
        ]
    else:
        lines = [f"No step is left to take: {model} is the network of an earlier run, which finished."]
    accuracy = depth_accuracy(predictions(network, data.frames, test))
    lines += [f"On {len(test)} held-out frames, {accuracy_text(accuracy)}.", against_a_constant(accuracy)]
    append_to_log(options.out, *lines)
    print(*map(printable, lines), sep="\n")
    return 0
