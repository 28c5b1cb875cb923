"""Run the method on a stream, with several frames being decoded and detected at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module

import cv2
import numpy as np

from ros2_ipd.arrays import size_of
from ros2_ipd.boxes import Boxes, flipped
from ros2_ipd.camera.sensor import apply_effects, read_effects
from ros2_ipd.cores import WORKERS
from ros2_ipd.detect.detection_cache import DetectionCache
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.outlines import outlines_of, warped
from ros2_ipd.pairing.stream import StreamPairer
from ros2_ipd.scoring.classes import origin_of
from ros2_ipd.scoring.look import compare_looks
from ros2_ipd.scoring.measure import measure
from ros2_ipd.scoring.panel import BLANK, Decoded, FrameWithViews, Panel
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.scoring import SIDES, CacheSettings, ScoringSettings, Side
from ros2_ipd.sources.bit_depth import choose_bits, scale_doubt, to_eight_bits
from ros2_ipd.sources.capture import Capture, Frame, FramePair, Loaders, LoneFrame
from ros2_ipd.sources.lost import LostFrame
from ros2_ipd.sources.sampling import sample_images
from ros2_ipd.table import ScoredFrame
from ros2_ipd.tasks import Task
from ros2_ipd.tasks.box_iou import box_iou
from ros2_ipd.view import View

THREADS = WORKERS + 1  # the spare one decodes while another waits for the interpreter, or for its turn in the network
FRAMES_AHEAD, PIXELS_AHEAD = 16, 2**26  # so that detection goes on while the pairing loads, or meets a crowded frame


class FrameScorer:
    """Folders, bags and live topics all go through this. Frames finish in the order given."""

    def __init__(self, settings: ScoringSettings, own_tasks: Mapping[str, Task] | None = None) -> None:
        if settings.sim_effects and settings.predictions:
            raise IpdError(
                "Effects cannot change detections that are already made. Leave out sim_effects or predictions."
            )
        cv2.setNumThreads(0)  # the workers fill the cores
        self.settings = settings
        self.effects = read_effects(settings.sim_effects) if settings.sim_effects else None
        self.panel = Panel(settings, own_tasks or {})
        self.detector = self.panel.detectors[0]
        keeps = isinstance(settings, CacheSettings) and not (settings.no_cache or settings.predictions)
        self._caches = {"real": DetectionCache()} if keeps else {}  # simulated frames seldom come twice
        self._workers = ThreadPoolExecutor(THREADS, "detect")
        self._in_order = ThreadPoolExecutor(1, "score")
        self.begin(Survey())

    def begin(self, survey: Survey) -> None:
        """Start a stream. What `survey` does not say is learnt from the frames as they come."""
        self._stream, self._peaks = survey.stream, dict(survey.peaks)
        self._ahead = max(THREADS, min(FRAMES_AHEAD, PIXELS_AHEAD // survey.pixels)) if survey.pixels else THREADS
        self._stated_bits = survey.stated_bits | self.settings.given_bits
        self.bits = choose_bits(self._peaks, self._stated_bits) if len(self._peaks) == len(SIDES) else {}
        """It lacks a side until a frame has shown that."""
        self.panel.begin(survey)

    def score_all(
        self, frames: Iterable[Frame | LostFrame], detect: bool = True
    ) -> Iterator[FrameWithViews | FrameError]:
        """Each frame's rows or its fault, in order, with a few frames in memory at a time."""
        pending: deque[Future[FrameWithViews]] = deque()
        for frame in frames:
            try:
                pending.append(self.submit(frame, detect))
            except IpdError:  # from a simulator, whose earlier frames still count
                yield from map(outcome_of, pending)
                raise
            while pending and (len(pending) > self._ahead or pending[0].done()):
                yield outcome_of(pending.popleft())
        yield from map(outcome_of, pending)

    def submit(self, frame: Frame | LostFrame, detect: bool = True) -> Future[FrameWithViews]:
        """Start on a frame. The future raises FrameError if it cannot be scored."""
        blank = ScoredFrame(frame.stamp, frame.name, stream=self._stream, alone=isinstance(frame, LoneFrame))
        if isinstance(frame, LostFrame):
            blank = replace(blank, refusal=frame.reason, stands_for=frame.stands_for)
            captures: dict[Side, Capture] = {"real": frame.real} if frame.real and self.bits else {}
        else:
            captures = frame.captures
        bits = self.bits if captures.keys() <= self.bits.keys() else self._measure_bits(captures)
        sides = {
            side: self._workers.submit(self._decode, side, frame.stamp, capture.loaders(), bits[side], detect)
            for side, capture in captures.items()
        }
        return self._in_order.submit(self._score_lost if blank.is_lost else self._score, blank, sides)

    def prime(self, frames: Iterable[FramePair]) -> None:
        """Pair frames that were scored elsewhere, for the history that they leave."""
        detect = self.settings.labels != "given"  # otherwise the pairing does not depend on the detections
        for frame in frames:
            outcome_of(self.submit(frame, detect))

    def warm_up(self) -> None:
        """Load the compiled code now, so that the first live frame need not wait for it."""
        _load_compiled_code(self.settings.pair_by)
        import_module("scipy.optimize")  # for the first frame in which boxes contend for a partner
        for detector in filter(None, self.panel.detectors):
            detector(np.zeros((48, 64), np.uint8))

    def keep_bits(self, bits: dict[Side, int]) -> None:
        """Scale as an earlier scorer of the same run did, whatever this one has measured."""
        self.bits, self._stated_bits = bits, bits

    @property
    def doubts(self) -> list[str]:
        doubt = scale_doubt(self._peaks, self._stated_bits)
        return [doubt] if doubt else []

    def sim_truth_renamer(self) -> Callable[[Boxes], Boxes]:
        """Gives simulated ground truth the classes that it is scored under, in this stream."""
        classes, origin = self.panel.class_maps[0], origin_of("sim", "truth")

        def renamed(boxes: Boxes) -> Boxes:
            classes.learn({origin: boxes.classes.tolist()})
            return classes.apply(origin, boxes)

        return renamed

    def close(self) -> None:
        """Finish the frames that are under way, and drop the others."""
        self._in_order.shutdown(cancel_futures=True)
        self._workers.shutdown(cancel_futures=True)

    def _score(self, blank: ScoredFrame, sides: Mapping[Side, Future[Decoded]]) -> FrameWithViews:
        if not blank.alone:
            _load_compiled_code(self.settings.pair_by)  # while the first frame is being detected
        return self.panel.score(blank, {side: decoded.result() for side, decoded in sides.items()})

    def _score_lost(self, blank: ScoredFrame, sides: Mapping[Side, Future[Decoded]]) -> FrameWithViews:
        """It has been counted already, so one that cannot be read only goes without rows."""
        with suppress(FrameError):
            if sides:
                return self._score(blank, sides)
        return FrameWithViews(replace(blank, further=[blank] * (len(self.panel.tasks) - 1)), BLANK, BLANK)

    def _decode(self, side: Side, stamp: int, load: Loaders, bits: int, detect: bool) -> Decoded:
        """One side, and its detections. This is where the time goes."""
        pixels = load.image()
        image, size = to_eight_bits(pixels, bits, side), size_of(pixels)
        truth = load.truth(size) if load.truth and self.settings.labels != "none" else Boxes.of()
        given = load.detections(size) if load.detections and not self.detector else Boxes.of()
        if side == "sim" and self.settings.sim_flipped != "none":
            image = image[::-1].copy()
        if side == "sim" and self.settings.sim_flipped == "all":
            truth, given = (warped(flipped(boxes, size[1]), size, np.flipud) for boxes in (truth, given))
        if self.effects and side == "sim" and detect:
            image = apply_effects(image, self.effects, stamp)
        if self.panel.scores_masks:
            outlines_of(truth)  # drawn here, and not by the one thread that scores
        detectors, cache = self.panel.detectors, self._caches.get(side)
        return Decoded(
            image, truth, [each.candidates(image, cache) if each and detect else given for each in detectors]
        )

    def _measure_bits(self, captures: Mapping[Side, Capture]) -> dict[Side, int]:
        """From the first frame whose images can all be read. Until then, any depth will do."""
        for side, capture in captures.items():
            if side not in self._peaks and (facts := sample_images([capture])):
                self._peaks[side] = facts.peak
        if not captures.keys() <= self._peaks.keys():
            return dict.fromkeys(SIDES, 16)
        self.bits = choose_bits(self._peaks, self._stated_bits) | self.bits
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
