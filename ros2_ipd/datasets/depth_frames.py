"""Pictures with depth bundles, from a rendered folder or from a bag of the bundled_depth node."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Array, Pixels, size_of
from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import decode_calibration, read_calibration
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.frame_files import CAMERA, bundle_files
from ros2_ipd.datasets.recipe import read_record
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.sources.bags.bag import Bag
from ros2_ipd.sources.bags.index import Track, index_bag
from ros2_ipd.sources.bags.messages import BUNDLE_TYPE, INFO_TYPES
from ros2_ipd.sources.bags.parts import bag_files
from ros2_ipd.sources.images import decode_image, read_image
from ros2_ipd.stamps import SECOND, match_laps

# In a bag, a pause that is longer than both of these starts a new sequence.
PAUSE = 2 * SECOND
PAUSE_IN_FRAMES = 5


@dataclass(frozen=True)
class DepthFrames:
    """Frames of one sequence look alike, so a split must keep them together."""

    source: Path
    sequences: Sequence[str]
    names: Sequence[str]
    """The files' stems. In a bag, the bundle's number and its stamp in nanoseconds."""
    camera: Camera | None
    _image: Callable[[int], Array | None]
    _bundle: Callable[[int], bytes]

    def __len__(self) -> int:
        return len(self.sequences)

    def __getitem__(self, frame: int) -> tuple[Pixels, DepthBundle]:
        image, bundle = self.with_any_image(frame)
        if image is None:
            raise IpdError(f"{self.source}, frame {self.names[frame]}: it has no picture.")
        return image, bundle

    def with_any_image(self, frame: int) -> tuple[Pixels | None, DepthBundle]:
        bundle = self.bundle(frame)
        with self._naming(frame):
            image = self._image(frame)
            if image is not None and (image.shape[:2] != bundle.shape or image.dtype != np.uint8):
                raise IpdError(
                    f"The image is {size_of(image)} {image.dtype}; the bundle needs {bundle.shape[::-1]} uint8."
                )
        return image, bundle

    def bundle(self, frame: int) -> DepthBundle:
        with self._naming(frame):
            bundle, camera = DepthBundle.from_bytes(self._bundle(frame)), self.camera
            if camera and bundle.shape != (camera.height, camera.width):
                raise IpdError(
                    f"The bundle is {bundle.shape[::-1]}, and the set's camera is {camera.width, camera.height}."
                )
        return bundle

    @contextmanager
    def _naming(self, frame: int) -> Iterator[None]:
        try:
            yield
        except IpdError as error:
            raise IpdError(f"{self.source}, frame {self.names[frame]}: {error}") from None

    def fingerprint(self) -> str:
        """Of every frame's pixels, depths and sequence, wherever they are stored."""
        return fingerprint(self._contents())

    def _contents(self) -> Iterator[bytes | str]:
        for frame, sequence in enumerate(self.sequences):
            image, bundle = self[frame]
            yield f"{sequence} {image.shape} {bundle.factor}"
            yield from (image.tobytes(), bundle.planes.tobytes(), bundle.kept_samples.tobytes())


def read_depth_frames(source: Path, aliased: bool = False, every_bundle: bool = False) -> DepthFrames:
    """With `aliased`, a folder's pictures are those of one sample a pixel.

    A bag's bundles that have no picture are left out, unless `every_bundle` is asked for.
    """
    if bag_files(source):
        return _from_bag(source, every_bundle)
    read_record(source)  # refuses a later format
    bundles = bundle_files(source)
    if not bundles:
        raise IpdError(f"{source} holds no bundles/*.ipdb and no bag. Make a data set with `ipd render`.")
    images = source / ("aliased" if aliased else "images")
    return DepthFrames(
        source,
        [file.stem.rpartition("_")[0] for file in bundles],
        [file.stem for file in bundles],
        camera_from(read_calibration(source / CAMERA), np.eye(4)) if (source / CAMERA).exists() else None,
        partial(_image_file, images, bundles),
        partial(_bundle_file, bundles),
    )


def _image_file(images: Path, bundles: Sequence[Path], frame: int) -> Array | None:
    return read_image(file) if (file := images / f"{bundles[frame].stem}.png").exists() else None


def _bundle_file(bundles: Sequence[Path], frame: int) -> bytes:
    return bundles[frame].read_bytes()


class _BagReader:
    """An open bag cannot be pickled, so a DataLoader's worker that is not forked opens it for itself."""

    def __init__(self, source: Path, every_bundle: bool) -> None:
        self._arguments, bag = (source.absolute(), every_bundle), Bag(source)
        found = [topic for topic in bag.topics.values() if topic.type == BUNDLE_TYPE]
        if len(found) != 1:
            raise IpdError(f"{source} has {len(found)} topics of {BUNDLE_TYPE}, and one is needed.")
        prefix = found[0].name.rpartition("/")[0]
        colour, info = (bag.topics.get(f"{prefix}/{name}") for name in ("color/image_raw", "camera_info"))
        if not (colour or every_bundle):
            raise IpdError(f"{source} has no {prefix}/color/image_raw. Record it beside {found[0].name}.")
        tracks = index_bag(bag, [], [topic for topic in (found[0], colour, info) if topic])
        self._bundles, self._images = tracks[found[0].name], tracks[colour.name] if colour else None
        self._partner = np.full(len(self._bundles.stamps), -1)
        if self._images is not None and len(self._partner) and len(self._images.stamps):
            self._partner = match_laps(self._bundles.stamps, self._images.stamps, 0)
        self.numbers = np.flatnonzero((self._partner >= 0) | every_bundle)
        if not len(self.numbers):
            raise IpdError(f"{source} has no bundle{'' if every_bundle else ' that has a picture with its stamp'}.")
        self.stamps = self._bundles.stamps[self.numbers]
        self.camera = _only_camera(tracks[info.name], source) if info and info.type in INFO_TYPES else None

    def __reduce__(self) -> tuple[type, tuple[Path, bool]]:
        return _BagReader, self._arguments

    def image(self, frame: int) -> Array | None:
        number = int(self._partner[self.numbers[frame]])
        if self._images is None or number < 0:
            return None
        return decode_image(self._images.topic.decode(self._images[number]), self._images.topic.name)

    def bundle(self, frame: int) -> bytes:
        return bytes(self._bundles.topic.decode(self._bundles[self.numbers[frame]]).data)


def _from_bag(source: Path, every_bundle: bool) -> DepthFrames:
    reader = _BagReader(source, every_bundle)
    steps = np.diff(reader.stamps, prepend=reader.stamps[0])
    sequences = ((steps < 0) | (steps > max(PAUSE, PAUSE_IN_FRAMES * np.median(steps)))).cumsum().tolist()
    return DepthFrames(
        source,
        [str(sequence) for sequence in sequences],
        [f"{number:06}_{stamp:019}" for number, stamp in zip(reader.numbers, reader.stamps, strict=True)],
        reader.camera,
        reader.image,
        reader.bundle,
    )


def _only_camera(infos: Track, source: Path) -> Camera | None:
    topic = infos.topic
    calibrations = {decode_calibration(topic.decode(infos[number]), topic.name) for number in range(len(infos.stamps))}
    if len(calibrations) > 1:
        raise IpdError(f"{source}: the calibration on {topic.name} changes. Record one camera in a bag.")
    return camera_from(calibrations.pop(), np.eye(4)) if calibrations else None
