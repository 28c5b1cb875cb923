"""Run the method on a stream, with several frames being decoded and detected at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import size_of
from ros2_ipd.boxes import Boxes, flipped
from ros2_ipd.camera.sensor import apply_effects, read_effects
from ros2_ipd.cores import WORKERS
from ros2_ipd.detect.detector import Detector
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.pairing.stream import StreamPairer
from ros2_ipd.scoring.classes import ClassMap, origin_of
from ros2_ipd.scoring.look import compare_looks
from ros2_ipd.scoring.measure import measure
from ros2_ipd.scoring.method import score_frame, score_unlabelled
from ros2_ipd.scoring.registration import register_projection
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.scoring import SIDES, ScoringSettings, Side
from ros2_ipd.sources.bit_depth import choose_bits, scale_doubt, to_eight_bits
from ros2_ipd.sources.capture import FramePair, Loaders
from ros2_ipd.sources.lost import LostFrame
from ros2_ipd.sources.sampling import sample_images
from ros2_ipd.table import Rocks, ScoredFrame
from ros2_ipd.tasks import Task
from ros2_ipd.tasks.box_iou import box_iou
from ros2_ipd.view import View


class FrameWithViews(NamedTuple):
    """A frame's rows, and the pictures that they were measured on."""

    frame: ScoredFrame
    real: View
    sim: View


class FrameScorer:
    """Folders, bags and live topics all go through this. Frames finish in the order given."""

    def __init__(self, settings: ScoringSettings, task: Task = box_iou) -> None:
        if settings.sim_effects and settings.predictions:
            raise IpdError(
                "Effects cannot change detections that are already made. Leave out sim_effects or predictions."
            )
        cv2.setNumThreads(0)  # the workers fill the cores
        self.settings, self._task = settings, task
        self.effects = read_effects(settings.sim_effects) if settings.sim_effects else None
        self.detector = None if settings.predictions else Detector(settings)
        self._workers = ThreadPoolExecutor(WORKERS, "detect")
        self._in_order = ThreadPoolExecutor(1, "score")
        self.begin(Survey())

    def begin(self, survey: Survey) -> None:
        """Start a stream. What `survey` does not say is learnt from the frames as they come."""
        self._stream, self._peaks = survey.stream, dict(survey.peaks)
        self._stated_bits = survey.stated_bits | self.settings.given_bits
        self.bits = choose_bits(self._peaks, self._stated_bits) if len(self._peaks) == len(SIDES) else {}
        """Empty until a frame has shown both sides."""
        self.classes = ClassMap(self.detector.names if self.detector else None, self.settings.classes)
        self.classes.learn(survey.classes)
        self._pair_rocks = StreamPairer(self.settings.pair_by)

    def score_all(self, frames: Iterable[FramePair | LostFrame]) -> Iterator[FrameWithViews | FrameError]:
        """Each frame's rows or its fault, in order, with a few frames in memory at a time."""
        pending: deque[Future[FrameWithViews]] = deque()
        for frame in frames:
            try:
                pending.append(self.submit(frame))
            except IpdError:  # from a simulator, whose earlier frames still count
                yield from map(outcome_of, pending)
                raise
            if len(pending) > WORKERS:
                yield outcome_of(pending.popleft())
        yield from map(outcome_of, pending)

    def submit(self, frame: FramePair | LostFrame, detect: bool = True) -> Future[FrameWithViews]:
        """Start on a frame. The future raises FrameError if it cannot be scored."""
        if isinstance(frame, LostFrame):
            return self._submit_lost(frame)
        bits = self.bits or self._measure_bits(frame)
        real, sim = (
            self._workers.submit(self._view, side, frame.stamp, capture.loaders(), bits[side], detect)
            for side, capture in zip(SIDES, (frame.real, frame.sim), strict=True)
        )
        return self._in_order.submit(self._score, frame, real, sim)

    def prime(self, frames: Iterable[FramePair]) -> None:
        """Pair frames that were scored elsewhere, for the history that they leave."""
        detect = self.settings.labels != "given"  # otherwise the pairing does not depend on the detections
        for frame in frames:
            outcome_of(self.submit(frame, detect))

    def warm_up(self) -> None:
        """Load the compiled code now, so that the first live frame need not wait for it."""
        _load_compiled_code(self.settings.pair_by)
        if self.detector:
            self.detector(np.zeros((48, 64), np.uint8))

    def keep_bits(self, bits: dict[Side, int]) -> None:
        """Scale as an earlier scorer of the same run did, whatever this one has measured."""
        self.bits, self._stated_bits = bits, bits

    @property
    def doubts(self) -> list[str]:
        doubt = scale_doubt(self._peaks, self._stated_bits)
        return [doubt] if doubt else []

    def sim_truth_renamer(self) -> Callable[[Boxes], Boxes]:
        """Gives simulated ground truth the classes that it is scored under, in this stream."""
        classes, origin = self.classes, origin_of("sim", "truth")

        def renamed(boxes: Boxes) -> Boxes:
            classes.learn({origin: boxes.classes.tolist()})
            return classes.apply(origin, boxes)

        return renamed

    def close(self) -> None:
        """Finish the frames that are under way, and drop the others."""
        self._in_order.shutdown(cancel_futures=True)
        self._workers.shutdown(cancel_futures=True)

    def _submit_lost(self, frame: LostFrame) -> Future[FrameWithViews]:
        view = None
        if frame.real and self.bits:
            view = self._workers.submit(self._view, "real", frame.stamp, frame.real.loaders(), self.bits["real"], True)
        return self._in_order.submit(self._score_lost, frame, view)

    def _score_lost(self, frame: LostFrame, view: Future[View] | None) -> FrameWithViews:
        """It has been counted already, so one that cannot be read only goes without rows."""
        real = View(np.zeros((0, 0), np.uint8), Boxes.of())
        with suppress(FrameError):
            if view:
                real = self._renamed("real", view.result())
        scored = ScoredFrame(frame.stamp, frame.name, measure(real, self._task) if len(real.truth) else Rocks.of())
        scored = replace(scored, real_size=real.size, refusal=frame.reason, stands_for=frame.stands_for)
        return FrameWithViews(replace(scored, stream=self._stream), real, real)

    def _view(self, side: Side, stamp: int, load: Loaders, bits: int, detect: bool) -> View:
        """Decode one side and detect its rocks. This is where the time goes."""
        pixels = load.image()
        image, size = to_eight_bits(pixels, bits, side), size_of(pixels)
        truth = load.truth(size) if load.truth and self.settings.labels != "none" else Boxes.of()
        given = load.detections(size) if load.detections and not self.detector else Boxes.of()
        if side == "sim" and self.settings.sim_flipped != "none":
            image = image[::-1].copy()
        if side == "sim" and self.settings.sim_flipped == "all":
            truth, given = flipped(truth, size[1]), flipped(given, size[1])
        if not (self.detector and detect):
            return View(image, truth, given[given.scores >= self.settings.confidence])
        if self.effects and side == "sim":
            image = apply_effects(image, self.effects, stamp)
        return View(image, truth, self.detector(image))

    def _score(self, frame: FramePair, *views: Future[View]) -> FrameWithViews:
        _load_compiled_code(self.settings.pair_by)  # while the first frame is being detected
        real, sim = self._in_shared_classes([view.result() for view in views])
        is_registered = True
        if self.settings.labels == "projected":
            real, is_registered = register_projection(real, sim)
        if self.settings.labels == "none":
            scored = score_unlabelled(frame, real, sim, self._pair_rocks)
        else:
            scored = score_frame(frame, real, sim, self._task, self._pair_rocks)
        scored = replace(scored, stream=self._stream, unconfirmed=scored.unconfirmed or not is_registered)
        return FrameWithViews(scored, real, sim)

    def _in_shared_classes(self, views: list[View]) -> list[View]:
        sides, parts = dict(zip(SIDES, views, strict=True)), self.settings.box_parts
        self.classes.learn(
            {
                origin_of(side, part): getattr(view, part).classes.tolist()
                for side, view in sides.items()
                for part in parts
            }
        )
        return [self._renamed(side, view) for side, view in sides.items()]

    def _renamed(self, side: Side, view: View) -> View:
        boxes: dict[str, Any] = {
            part: self.classes.apply(origin_of(side, part), getattr(view, part)) for part in self.settings.box_parts
        }
        return replace(view, **boxes)

    def _measure_bits(self, frame: FramePair) -> dict[Side, int]:
        """From the first frame whose images can both be read. Until then, any depth will do."""
        for side, capture in zip(SIDES, (frame.real, frame.sim), strict=True):
            if side not in self._peaks and (facts := sample_images([capture])):
                self._peaks[side] = facts.peak
        if len(self._peaks) < len(SIDES):
            return dict.fromkeys(SIDES, 16)
        self.bits = choose_bits(self._peaks, self._stated_bits)
        return self.bits


def outcome_of(future: Future[FrameWithViews]) -> FrameWithViews | FrameError:
    try:
        return future.result()
    except FrameError as error:
        return error


@cache
def _load_compiled_code(method: str) -> None:
    boxes = Boxes.of([(0, 0, 9, 9), (20, 5, 40, 30), (50, 40, 60, 45)], ids=[1, 2, 3])
    view = View(np.zeros((48, 64), np.uint8), boxes)
    measure(view, box_iou)
    compare_looks(view, view, StreamPairer(method)(0, boxes, boxes, view.size, view.size).pairs)
