"""Decode, detect, pair and score, with the steps of several frames under way at once."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from ros2_ipd.boxes import Boxes
from ros2_ipd.camera.sensor import apply_effects, read_effects
from ros2_ipd.cores import WORKERS
from ros2_ipd.detect.detector import Detector
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.pairing.outcome import Pairing
from ros2_ipd.pairing.stream import StreamPairer
from ros2_ipd.scoring.classes import ClassMap
from ros2_ipd.scoring.method import score_frame, score_unlabelled
from ros2_ipd.scoring.survey import Survey
from ros2_ipd.settings.scoring import SIDES, ScoringSettings, Side
from ros2_ipd.sources.images import bits_used, size_of, to_eight_bits
from ros2_ipd.sources.labels.vision_msgs import fit_to_image
from ros2_ipd.sources.recording import FramePair
from ros2_ipd.table import FrameScore
from ros2_ipd.view import View


class Scored(NamedTuple):
    score: FrameScore
    real: View
    sim: View
    pairing: Pairing


class FrameScorer:
    """Folders, bags and live topics all go through this. Frames finish in the order given."""

    def __init__(self, settings: ScoringSettings) -> None:
        cv2.setNumThreads(0)  # the workers fill the cores
        self.settings = settings
        if settings.sim_effects and settings.predictions:
            raise IpdError(
                "Effects cannot change detections that are already made. Leave out sim_effects or predictions."
            )
        self._effects = read_effects(settings.sim_effects) if settings.sim_effects else None
        self.detector = None if settings.predictions else Detector(settings)
        self._workers = ThreadPoolExecutor(WORKERS, "look")
        self._in_order = ThreadPoolExecutor(1, "pair")
        self.begin(Survey())

    def begin(self, survey: Survey) -> None:
        """Start a stream. What `survey` does not say is learnt from the frames as they come."""
        settings = self.settings
        self._classes = ClassMap(self.detector.names if self.detector else None, settings.classes)
        self._classes.learn(dict(survey.classes))
        self._bits = {
            side: bits for side in SIDES if (bits := getattr(settings, f"{side}_bits") or survey.bits.get(side))
        }
        self._pair = StreamPairer(settings.pair_by)

    def warm_up(self) -> None:
        """Load the compiled code now, so that the first live frame need not wait for it."""
        _load_pairing(self.settings.pair_by)
        if self.detector:
            self.detector(np.zeros((48, 64), np.uint8))

    def describe(self) -> dict[str, Any]:
        """Everything that changes the number."""
        unused = dict.fromkeys(("model", "model_sha256", "image_size", "nms_iou", "precision"))
        given = {**unused, "backend": "predictions", "confidence": self.settings.confidence}
        return {
            **(self.detector.describe() if self.detector else given),
            "pairing": self.settings.pair_by,
            "labels": self.settings.labels,
            "effects": self._effects and self._effects.model_dump(),
            "classes": self.settings.classes,
            **{f"{side}_bits": self._bits.get(side) for side in SIDES},
        }

    def submit(self, frame: FramePair) -> Future[Scored]:
        """Start on a frame. The future raises FrameError if it cannot be scored."""
        looks = self._workers.submit(self.look, "real", frame), self._workers.submit(self.look, "sim", frame)

        def finish() -> Scored:
            _load_pairing(self.settings.pair_by)  # while the first frame is being detected
            return self.score(frame, looks[0].result(), looks[1].result())

        return self._in_order.submit(finish)

    def recall(self, frames: Iterable[FramePair]) -> None:
        """Pair frames that were scored elsewhere, for the history that they leave."""
        detect = self.settings.labels == "none"  # then it is the detections that are paired

        def look(frame: FramePair) -> tuple[FramePair, View, View]:
            return frame, self.look("real", frame, detect), self.look("sim", frame, detect)

        for future in [self._workers.submit(look, frame) for frame in frames]:
            with suppress(FrameError):
                self.score(*future.result())

    def look(self, side: Side, frame: FramePair, detect: bool = True) -> View:
        """Decode one side and find its rocks."""
        capture, stamp = frame.real if side == "real" else frame.sim, frame.stamp
        pixels = capture.image()
        bits = self._bits.get(side) or self._bits.setdefault(side, bits_used(pixels))
        image, size = to_eight_bits(pixels, bits, side), size_of(pixels)
        if self._effects and side == "sim" and detect:
            image = apply_effects(image, self._effects, stamp)
        labelled = self.settings.labels != "none"
        truth = fit_to_image(capture.truth(size), size, capture.source) if capture.truth and labelled else Boxes.of()
        if self.detector:
            return View(image, truth, self.detector(image) if detect else Boxes.of())
        assert capture.detections
        given = fit_to_image(capture.detections(size), size, capture.source)
        return View(image, truth, given[given.scores >= self.settings.confidence])

    def score(self, frame: FramePair, real: View, sim: View) -> Scored:
        """Pair and score the next frame of the stream."""
        real, sim = self._in_shared_classes({"real": real, "sim": sim})
        if self.settings.labels == "none":
            pairing = self._pair(frame.stamp, real.detections, sim.detections, real.size, sim.size)
            return Scored(score_unlabelled(frame.stamp, frame.name, real, sim, pairing), real, sim, Pairing())
        pairing = self._pair(frame.stamp, real.truth, sim.truth, real.size, sim.size)
        return Scored(score_frame(frame.stamp, frame.name, real, sim, pairing), real, sim, pairing)

    def close(self) -> None:
        """Finish the frames that are under way, and drop the others."""
        self._in_order.shutdown(cancel_futures=True)
        self._workers.shutdown(cancel_futures=True)

    def _in_shared_classes(self, views: dict[str, View]) -> list[View]:
        boxes = {f"{side} labels": view.truth for side, view in views.items()}
        if not self.detector:
            boxes |= {f"{side} predictions": view.detections for side, view in views.items()}
        self._classes.learn({part: found.classes.tolist() for part, found in boxes.items()})
        shared = {part: self._classes.apply(part, found) for part, found in boxes.items()}
        return [
            replace(view, truth=shared[f"{side} labels"], detections=shared.get(f"{side} predictions", view.detections))
            for side, view in views.items()
        ]


@cache
def _load_pairing(method: str) -> None:
    boxes = Boxes.of([(0, 0, 9, 9), (20, 5, 40, 30), (50, 40, 60, 45)], ids=[1, 2, 3])
    StreamPairer(method)(0, boxes, boxes, (64, 48), (64, 48))
