"""Pictures with depth bundles, from a rendered folder or from a bag of the bundled_depth node."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Array, Pixels, size_of
from ros2_ipd.datasets.frame_files import bundle_files
from ros2_ipd.datasets.recipe import read_record
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.sources.bags.bag import Bag
from ros2_ipd.sources.bags.index import index_bag
from ros2_ipd.sources.bags.messages import BUNDLE_TYPE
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
    _image: Callable[[int], Array]
    _bundle: Callable[[int], bytes]

    def __len__(self) -> int:
        return len(self.sequences)

    def __getitem__(self, frame: int) -> tuple[Pixels, DepthBundle]:
        try:
            image, bundle = self._image(frame), DepthBundle.from_bytes(self._bundle(frame))
            if image.shape[:2] != bundle.shape or image.dtype != np.uint8:
                raise IpdError(
                    f"The image is {size_of(image)} {image.dtype}; the bundle needs {bundle.shape[::-1]} uint8."
                )
        except IpdError as error:
            raise IpdError(f"{self.source}, frame {frame}: {error}") from None
        return image, bundle

    def fingerprint(self) -> str:
        """Of every frame's pixels, depths and sequence, wherever they are stored."""
        return fingerprint(self._contents())

    def _contents(self) -> Iterator[bytes | str]:
        for frame, sequence in enumerate(self.sequences):
            image, bundle = self[frame]
            yield f"{sequence} {image.shape} {bundle.factor}"
            yield from (image.tobytes(), bundle.planes.tobytes(), bundle.kept_samples.tobytes())


def read_depth_frames(source: Path, aliased: bool = False) -> DepthFrames:
    """With `aliased`, a folder's pictures are those of one sample a pixel."""
    if bag_files(source):
        return _from_bag(source)
    read_record(source)  # refuses a later format
    bundles = bundle_files(source)
    if not bundles:
        raise IpdError(f"{source} holds no bundles/*.ipdb and no bag. Make a data set with `ipd render`.")
    images = source / ("aliased" if aliased else "images")
    return DepthFrames(
        source,
        [file.stem.rpartition("_")[0] for file in bundles],
        lambda frame: read_image(images / f"{bundles[frame].stem}.png"),
        lambda frame: bundles[frame].read_bytes(),
    )


def _from_bag(source: Path) -> DepthFrames:
    bag = Bag(source)
    found = [topic for topic in bag.topics.values() if topic.type == BUNDLE_TYPE]
    if len(found) != 1:
        raise IpdError(f"{source} has {len(found)} topics of {BUNDLE_TYPE}, and one is needed.")
    colour = f"{found[0].name.rpartition('/')[0]}/color/image_raw"
    if colour not in bag.topics:
        raise IpdError(f"{source} has no {colour}. Record it beside {found[0].name}.")
    bundles, images = index_bag(bag, [], [found[0], bag.topics[colour]]).values()
    partner = match_laps(bundles.stamps, images.stamps, 0)
    whole = np.flatnonzero(partner >= 0)
    if not len(whole):
        raise IpdError(f"{source}: no bundle has a picture with its stamp.")
    steps = np.diff(bundles.stamps[whole], prepend=bundles.stamps[whole[0]])
    starts_sequence = (steps < 0) | (steps > max(PAUSE, PAUSE_IN_FRAMES * np.median(steps)))
    return DepthFrames(
        source,
        starts_sequence.cumsum().astype(str).tolist(),
        lambda frame: decode_image(images.topic.decode(images[partner[whole[frame]]]), colour),
        lambda frame: bytes(bundles.topic.decode(bundles[whole[frame]]).data),
    )
