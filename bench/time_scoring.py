"""`ipd score` from start to exit, against the peer."""

import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from bagging import entries_of, write_bag
from frames import write_folders
from inputs import drive
from measure import IPD, command, row, seconds, shown, versus
from peer import export, predict_folders

from ros2_ipd import score
from ros2_ipd.cores import WORKERS
from ros2_ipd.detect import detection_cache
from ros2_ipd.detect.detector import Detector
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Spec
from ros2_ipd.scoring.look import compare_looks
from ros2_ipd.scoring.registration import overlay_rows
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.upside_down import with_flip
from ros2_ipd.settings.scoring import OfflineSettings
from ros2_ipd.sources.images import read_image
from ros2_ipd.sources.plan import plan_sources

REPEATS = 5


def once(*words: object) -> float:
    return seconds(partial(command, *words), 1, warm=False)


def uncached(*words: object) -> float:
    """As on a first run, which fills the cache."""
    shutil.rmtree(detection_cache.FOLDER, ignore_errors=True)
    return once(*words)


def in_turn(folders: Sequence[Path], model: Path) -> list[float]:
    """Medians of a first run, a second one and the peer's. They take turns, since a shared machine's speed drifts."""
    words, peer = (*IPD, "score", *folders), partial(predict_folders, model, folders)
    times = [(uncached(*words), once(*words), seconds(peer, 1, warm=False)) for _ in range(REPEATS)]
    return list(map(median, zip(*times, strict=True)))


def seconds_in_checks(folders: Sequence[Path]) -> float:
    """Each frame's look and overlay again, and the judgement, on one thread."""
    settings, spent = OfflineSettings(no_cache=True), 0.0
    (plan,) = plan_sources(folders, settings)
    with closing(FrameScorer(settings)) as scorer:
        run = Run(Spec())
        for frame, real, sim in scorer.score_all(plan.frames):
            pairs, start = np.column_stack([frame.real.paired_rows, frame.sim.paired_rows]), time.thread_time()
            with_flip(compare_looks(real, sim, pairs), real, sim, pairs)
            overlay_rows(frame.real, frame.sim, frame.transform, real.size, sim.size)
            spent += time.thread_time() - start
            run.add(frame)
    return spent + seconds(run.result, 1, warm=False)


def run(scratch: Path) -> None:
    row("`ipd --help`", shown(seconds(partial(command, *IPD, "--help"))))
    one, model = write_folders(scratch / "one", drive(1, 1936, 1216)), export(scratch, 1936, 1216)
    once(*IPD, "score", *one)  # converts the model, as the peer's export has
    start_up, _, theirs = in_turn(one, model)
    versus("`ipd score`, one pair", start_up, "the peer", theirs)

    frames = drive(200, 1936, 1216)
    folders = write_folders(scratch / "many", frames)
    ours, again, theirs = in_turn(folders, model)
    versus("`ipd score`, 200 pairs of 1936×1216 PNG", ours, "the peer", theirs)
    row("… a second simulator, with the real detections cached", f"{shown(again)}, or {again / ours:.0%} of the first")
    row("… if the real side cost nothing at all", f"{(start_up + ours) / 2 / ours:.0%}")
    exact, again = (run(*IPD, "score", *folders, "--precision", "f32") for run in (uncached, once))
    row("… the two with `--precision f32`", f"{shown(exact)} and {shown(again)}, or {again / exact:.0%}")
    files, detector = [file for folder in folders for file in sorted(folder.glob("images/*"))[:20]], Detector()
    image = read_image(files[0])
    with ThreadPoolExecutor(WORKERS) as pool:
        decoding, inference = (
            10 * seconds(lambda work=work: list(pool.map(work, files)), 1)
            for work in (read_image, lambda _: detector(image))
        )
    row("… its floor", f"{shown(decoding)} decoding + {shown(inference)} inference")
    checks = seconds_in_checks(folders)
    row("… its checks, in processor time", f"{shown(checks)}, or {checks / ours:.1%} of that time")
    python = partial(score, *folders, no_cache=True)
    row("… through `ros2_ipd.score`, once it is imported", shown(seconds(python, 1, warm=False)))
    bag = write_bag(scratch / "many.mcap", entries_of(frames))
    row("… from an MCAP bag, with a report", shown(uncached(*IPD, "score", bag, "--out", scratch / "run")))
    row("… replayed through the live graph", shown(once(*IPD, "live", "--play", bag, "--out", scratch / "replay")))
    row("`ipd check` of that bag", shown(once(*IPD, "check", bag)))
    row("`ipd extract --count 20`", shown(once(*IPD, "extract", bag, "--count", 20, "--out", scratch / "frames")))
    row("`ipd compare` of two runs", shown(once(*IPD, "compare", scratch / "run", scratch / "replay")))
    bag.unlink()
