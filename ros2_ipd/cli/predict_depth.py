"""ipd predict depth MODEL [IMAGE...]"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings


class Options(Settings):
    model: Positional[Path] = Field(description="The depth.pt of `ipd train depth`.")
    images: Positional[list[Path]] = Field([], description="8-bit pictures.")
    out: Path = Field(Path("depth"), description="Folder for one .npy of float32 metres for each picture.")
    onnx: Path | None = Field(None, description="Export the network to this file.")


def run(options: Options) -> int:
    import numpy as np

    from ros2_ipd.files import replacing
    from ros2_ipd.sources.images import read_image
    from ros2_ipd.training.depth import predict
    from ros2_ipd.training.depth_network import DepthNetwork
    from ros2_ipd.training.loop import best_device

    if not (options.images or options.onnx):
        raise IpdError("Give images to predict, or --onnx FILE.")
    if len({path.stem for path in options.images}) < len(options.images):
        raise IpdError("Two of the images have one name, and their depths would overwrite each other.")
    network = DepthNetwork.load(options.model)
    if options.onnx:
        network.export_onnx(options.onnx)
        print(f"Wrote {options.onnx}")
    network.to(best_device())
    for path in options.images:
        image = read_image(path)
        if image.dtype != np.uint8:
            raise IpdError(f"{path} has 16 bits, and the network takes 8.")
        file = options.out / f"{path.stem}.npy"
        with replacing(file) as draft:
            np.save(draft, predict(network, image))
        print(f"Wrote {file}")
    return 0
