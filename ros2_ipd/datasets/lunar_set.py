"""Render the shipped detector's training set."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from ros2_ipd.arrays import size_of
from ros2_ipd.cores import CORES
from ros2_ipd.files import write_whole
from ros2_ipd.render.lunar.shots import SHOTS_PER_WORLD, random_shots
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.writing import instances_path, label_files


def render_lunar_set(folder: Path, worlds: int) -> None:
    """Write images/, labels/ and instances/ for worlds 0 to `worlds` - 1, keeping those already there."""

    def render(seed: int) -> None:
        last = f"{seed:05}_{SHOTS_PER_WORLD - 1}"
        if (folder / f"labels/{last}.txt").exists() and (folder / instances_path(last)).exists():
            return
        for shot, (image, boxes) in enumerate(random_shots(seed)):
            write_whole(folder / f"images/{seed:05}_{shot}.png", encode_image(image))
            for path, content in label_files(f"{seed:05}_{shot}", boxes, size_of(image), ["rock"]).items():
                write_whole(folder / path, content)

    write_whole(folder / "classes.txt", "rock\n")
    with ThreadPoolExecutor(CORES) as pool:
        for _ in tqdm(pool.map(render, range(worlds)), "Rendering", worlds, unit="world", disable=None):
            pass
