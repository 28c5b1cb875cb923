"""ipd predict depth MODEL [IMAGE...]"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings
from ros2_ipd.text import printable


class Options(Settings):
    model: Positional[Path] = Field(description="The depth.pt of `ipd train depth`.")
    images: Positional[list[Path]] = Field([], description="8-bit pictures.")
    camera: Path | None = Field(
        None, description="The pictures' calibration. Default: the training camera's field of view."
    )
    rectified: bool = Field(False, description="The pictures are rectified: use the calibration's P, not K and D.")
    out: Path = Field(Path("depth"), description="Folder for one .npy of float32 metres for each picture.")
    onnx: Path | None = Field(None, description="Export the network to this file.")


def run(options: Options) -> int:
    import numpy as np

    from ros2_ipd.arrays import size_of
    from ros2_ipd.camera.calibrated import camera_from, for_size
    from ros2_ipd.camera.calibration import read_calibration
    from ros2_ipd.datasets.predicted import claim_predictions
    from ros2_ipd.files import replacing
    from ros2_ipd.sources.images import read_image
    from ros2_ipd.training.depth_file import load_network
    from ros2_ipd.training.depth_onnx import expectation, export_onnx
    from ros2_ipd.training.depth_prediction import assumption, predict
    from ros2_ipd.training.loop import best_device

    if not (options.images or options.onnx):
        raise IpdError("Give images to predict, or --onnx FILE.")
    if len({path.stem for path in options.images}) < len(options.images):
        raise IpdError("Two of the images have one name, and their depths would overwrite each other.")
    if options.camera and not options.images:
        raise IpdError("--camera describes pictures, and none are given. The ONNX model is for the training camera.")
    if options.rectified and not options.camera:
        raise IpdError("--rectified needs --camera.")
    if options.onnx and options.onnx.suffix.lower() == ".pt":
        raise IpdError(f"--onnx would write over {options.onnx}. Give it a name that ends in .onnx.")
    network = load_network(options.model)
    calibration = read_calibration(options.camera) if options.camera else None
    files = claim_predictions(options.out, [path.stem for path in options.images])
    if options.onnx:
        export_onnx(network, options.onnx)
        print(printable(f"Wrote {options.onnx}. {expectation(network.design)}"))
    if options.images and not calibration:
        print(assumption(network.design))
    network.to(best_device())
    for path, file in zip(options.images, files, strict=True):
        image, camera = read_image(path), None
        if image.dtype != np.uint8:
            raise IpdError(f"{path} has 16 bits, and the network takes 8.")
        if calibration:
            camera = camera_from(for_size(calibration, size_of(image), str(path)), np.eye(4), options.rectified)
        try:
            depth = predict(network, image, camera)
        except IpdError as error:
            raise IpdError(f"{path}: {error}") from None
        unknown = np.isnan(depth).mean()
        with replacing(file) as draft:
            np.save(draft, depth)
        remark = f", with NaN for the {unknown:.1%} of it that is far outside the training view" if unknown else ""
        print(printable(f"Wrote {file}{remark}"))
    return 0
