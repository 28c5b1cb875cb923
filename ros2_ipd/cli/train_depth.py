"""ipd train depth DATA"""

from pathlib import Path
from typing import Literal

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.base import Settings


class Options(Settings):
    data: Positional[Path] = Field(description="What `ipd render` or `ipd fold` wrote, or a bag of bundled_depth.")
    out: Path = Field(description="Folder for depth.pt and the checkpoint. Run again to carry on.")
    loss: Literal["two_layer", "nearest_surface", "closest_sample", "centre", "mean"] = Field(
        "two_layer", description="centre and mean are log_mse on aliased and anti-aliased depth."
    )
    epochs: int = Field(30, ge=1, description="Passes over the training frames.")
    crop: int = Field(256, ge=32, description="The side of the random crops, in pixels.")
    imagenet: bool = Field(False, description="Download timm/resnet18.a1_in1k, and start the encoder from it.")


def run(options: Options) -> int:
    from ros2_ipd.depth.accuracy import accuracy_text, depth_accuracy
    from ros2_ipd.training.depth import OBJECTIVES, depth_range, predictions, train_depth
    from ros2_ipd.training.depth_data import BundleDataset
    from ros2_ipd.training.split import split_by_sequence

    data = BundleDataset(options.data, OBJECTIVES[options.loss].target, (options.crop, options.crop), flip=True)
    train, test = split_by_sequence(data.frames.sequences)
    depths = depth_range(data.frames, train)
    network, history = train_depth(data, train, options.loss, depths, options.epochs, options.out, options.imagenet)
    model, losses = options.out / "depth.pt", history.losses
    if history.steps_taken:
        print(f"Wrote {model}, for {depths[0]:.2f} to {depths[1]:.2f} m.")
        print(f"The loss went from {losses[0]:.4f} to {losses[-1]:.4f} on {len(train)} frames.")
    else:
        print(f"No step is left to take: {model} is the network of an earlier run, which finished.")
    accuracy = depth_accuracy(predictions(network, data.frames, test))
    print(f"On {len(test)} held-out frames, {accuracy_text(accuracy)}.")
    return 0
