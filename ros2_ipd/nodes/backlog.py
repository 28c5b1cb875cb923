"""Do slow work outside the callbacks."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from ros2_ipd.errors import IpdError
from ros2_ipd.nodes.shell import IpdNode

DISCOVERY = 4.0  # seconds that the first job waits for someone to hear its outcome

Job = TypeVar("Job")


class Backlog(Generic[Job]):
    """One worker. Past `depth` waiting jobs the oldest is dropped. Drops and bad input are counted in the log."""

    def __init__(self, node: IpdNode[Any], work: Callable[[Job], None], outlets: Sequence[Any], depth: int) -> None:
        self._node, self._work, self._outlets = node, work, outlets
        self._jobs: deque[Job] = deque(maxlen=depth)
        self._woken = threading.Event()
        self._lost = 0
        self._thread = node.in_background(self._run)

    def add(self, job: Job) -> None:
        if len(self._jobs) == self._jobs.maxlen:
            self._lose("Frames come faster than they are made")
        self._jobs.append(job)
        self._woken.set()

    def close(self) -> None:
        self._thread.join()

    def _lose(self, why: str) -> None:
        self._lost += 1
        self._node.warn(f"{why.rstrip('.')}. Frames dropped so far: {self._lost}.")

    def _await_first(self) -> None:
        """DDS may deliver another node's messages seconds before it reveals that node's subscriptions."""
        done = self._node.done
        while not (self._woken.wait(0.1) or done.is_set()):
            pass
        deadline = time.monotonic() + DISCOVERY
        while not any(outlet.get_subscription_count() for outlet in self._outlets):
            if time.monotonic() > deadline or done.wait(0.01):
                return

    def _run(self) -> None:
        self._await_first()
        while not self._node.done.is_set():
            self._woken.wait(0.1)
            self._woken.clear()
            while self._jobs and not self._node.done.is_set():
                try:
                    self._work(self._jobs.popleft())
                except IpdError as error:
                    if self._node.settings.replayed:  # a lock-step replay would wait for this frame for ever
                        raise
                    self._lose(str(error))
