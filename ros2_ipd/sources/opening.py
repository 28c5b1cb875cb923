"""From the paths that a user gives to each stream's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.scoring import SIDES, RecordingSettings, Side, StreamSettings
from ros2_ipd.sources.bags.parts import bag_files
from ros2_ipd.sources.folder import read_folder
from ros2_ipd.sources.labels.files import replace_truth
from ros2_ipd.sources.labels.predictions import settle_missing_files
from ros2_ipd.sources.recording import Recording


@dataclass(frozen=True)
class StreamFiles:
    """Where one drive is stored."""

    sources: tuple[Path, ...]
    """One path that holds both sides, or one for each."""
    real_labels: Path | None = None
    sim_labels: Path | None = None

    def source(self, side: Side) -> Path:
        return self.sources[0 if side == "real" else -1]

    def labels(self, side: Side) -> Path | None:
        return self.real_labels if side == "real" else self.sim_labels

    def absolute(self) -> "StreamFiles":
        real, sim = (labels and labels.absolute() for labels in (self.real_labels, self.sim_labels))
        return StreamFiles(tuple(source.absolute() for source in self.sources), real, sim)


def split_streams(sources: Sequence[Path], settings: RecordingSettings, real_only: bool = False) -> list[StreamFiles]:
    """One bag, or REAL SIM pairs. Labels are given once for all streams, or once for each."""
    groups: list[tuple[Path, ...]]
    if len(sources) == 1 or (sources and real_only):
        groups = [(source,) for source in sources]
    elif sources and len(sources) % 2 == 0:
        groups = list(zip(sources[::2], sources[1::2], strict=True))
    else:
        raise IpdError("Give one bag that holds both sides, or a real and a simulated source for each stream.")
    if len({tuple(path.resolve() for path in group) for group in groups}) < len(groups):
        raise IpdError("The same pair of sources is given twice, and would count twice.")
    real, sim = (_for_each_stream(getattr(settings, f"{side}_labels"), len(groups), side) for side in SIDES)
    return [StreamFiles(*stream) for stream in zip(groups, real, sim, strict=True)]


def _for_each_stream(labels: Sequence[Path], streams: int, side: Side) -> Sequence[Path | None]:
    if len(labels) == streams:
        return labels
    if len(labels) > 1:
        raise IpdError(f"--{side}-labels is given {len(labels)} times for {streams} streams. Give it once for each.")
    return [labels[0] if labels else None] * streams


def open_streams(
    streams: Sequence[StreamFiles], sides: Sequence[Side], settings: StreamSettings, wanted: Sequence[str]
) -> list[list[Recording]]:
    """Each stream's recordings of `sides`, with whichever of `wanted` (truth, detections, pose, info) they have."""
    opened = []
    owners: dict[tuple[Path, str], Path] = {}
    for stream in streams:
        parts: dict[Side, Sequence[str]] = {
            side: [part for part in wanted if part != "truth" or not stream.labels(side)] for side in sides
        }
        if len(stream.sources) == 1:
            recordings = _open(stream.sources[0], parts, settings)
        else:
            recordings = [_open(stream.source(side), {side: parts[side]}, settings)[0] for side in sides]
        for side, recording in zip(sides, recordings, strict=True):
            if labels := stream.labels(side):
                _claim(labels, replace_truth(labels, recording), stream.source(side), side, owners)
            if recording.is_folder and "detections" in wanted:
                settle_missing_files(recording)
        opened.append(recordings)
    return opened


def _claim(labels: Path, names: set[str], source: Path, side: Side, owners: dict[tuple[Path, str], Path]) -> None:
    """Two days' frames may have the same names, and one label cannot be of both."""
    key, source = labels.resolve() / side, source.resolve()
    for name in sorted(names):
        if (owner := owners.setdefault((key, name), source)) != source:
            raise IpdError(
                f"The label {name!r} in {labels} fits a frame of {owner} and one of {source}. "
                f"Give --{side}-labels once for each stream, in their order."
            )


def _open(path: Path, wanted: dict[Side, Sequence[str]], settings: StreamSettings) -> list[Recording]:
    if bag_files(path) or path.is_file():
        from ros2_ipd.sources.bags.reader import read_bag

        return read_bag(path, wanted, settings)
    if len(wanted) == 1:
        return [read_folder(path, *wanted.values())]
    if all((path / side).is_dir() for side in wanted):
        return [_open(path / side, {side: parts}, settings)[0] for side, parts in wanted.items()]
    raise IpdError(f"{path} is one side. Give a real and a simulated folder, or a bag that holds both.")
