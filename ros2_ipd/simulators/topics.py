"""A simulator in another process, which answers each pose on its topics, in lock step with a replay."""

from collections import Counter

from ros2_ipd.settings.scoring import Part, Side, StreamSettings
from ros2_ipd.skips import Skip
from ros2_ipd.sources.aligner import frame_of
from ros2_ipd.sources.assembler import Assembler
from ros2_ipd.sources.capture import Capture, Message
from ros2_ipd.sources.live import Outcomes
from ros2_ipd.stamps import nanoseconds

MOST_CANDIDATES = 8  # simulated images that wait for their boxes


class LockStep:
    """Stands in for the `Synchronizer`. Each real image is a question, which stays open until it is answered.

    An answer comes after its question, and bears its stamp. With `align` index, where stamps mean nothing, it is
    the first new frame that does. Whatever else the simulator publishes is no frame of the run, and is dropped.
    """

    def __init__(self, settings: StreamSettings) -> None:
        self.skipped: Counter[Skip] = Counter()
        self._settings, self._tolerance = settings, nanoseconds(settings.tolerance)
        self._offset = None if settings.align == "first" else nanoseconds(settings.time_offset)
        self._real_parts = self._assembler()
        self._sim_parts = self._assembler()
        self._question: Capture | None = None
        self._candidates: list[Capture] = []
        self._last_answer: tuple[int, str] | None = None

    def add(self, side: Side, part: Part, message: Message) -> Outcomes:
        """Take one message, and return the frame if that completes it."""
        if side == "real":
            if question := self._real_parts.add(part, message):
                self._question, self._sim_parts, self._candidates = question, self._assembler(), []
        elif self._may_answer(part, message) and (candidate := self._sim_parts.add(part, message)):
            self._candidates = [*self._candidates, candidate][-MOST_CANDIDATES:]
        return self.expire(message.arrived)

    def expire(self, now: float) -> Outcomes:
        """Return the frame if the passing of time completes it."""
        self._real_parts.expire(now)
        self._sim_parts.attach(now, deadline=now)  # no nearer stamp will come before the next question
        question, parts = self._question, self._settings.box_parts
        answer = next((candidate for candidate in self._candidates if candidate.has(parts)), None)
        if not (question and answer and question.has(parts)):
            return []
        self._question, self._candidates = None, []
        self._last_answer = answer.image.stamp, answer.image.fingerprint
        if self._offset is None:
            self._offset = question.stamp - answer.stamp + nanoseconds(self._settings.time_offset)
        frame = frame_of(question, answer, parts)
        assert frame
        return [frame]

    def finish(self, now: float) -> Outcomes:
        """A replay ends only once its last question is answered."""
        return self.expire(now)

    def _assembler(self) -> Assembler:
        return Assembler(self._settings.box_parts, self._tolerance, may_stall=True)

    def _may_answer(self, part: Part, message: Message) -> bool:
        if self._question is None:
            return False
        if self._settings.align == "index" or self._offset is None:
            is_repeat = message.stamp != 0 and (message.stamp, message.fingerprint) == self._last_answer
            return not (part == "image" and is_repeat)
        return abs(message.stamp + self._offset - self._question.image.stamp) <= self._tolerance
