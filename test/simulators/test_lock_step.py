"""Which of a simulator's frames answer a pose."""

import pytest

from ros2_ipd.settings.scoring import StreamSettings
from ros2_ipd.simulators.topics import LockStep
from ros2_ipd.sources.capture import Message

START, STEP = 10**18, 10**8


class Exchange:
    def __init__(self, **settings):
        self.lock_step, self.now = LockStep(StreamSettings(**settings)), 0.0

    def send(self, side, stamp, picture="real"):
        """The pictures of the answers that this completes."""
        self.now += 0.1
        messages = [(part, Message(stamp, None, picture, picture, self.now)) for part in ("truth", "image")]
        return [frame.sim.image.key for part, m in messages for frame in self.lock_step.add(side, part, m)]


@pytest.mark.parametrize("idle_clock", [0, 2 * START])
def test_idle_frames_answer_nothing_however_long_they_go_on(idle_clock):
    exchange = Exchange()
    for stamp in (START, START + STEP):
        assert exchange.send("real", stamp) == []
        assert [exchange.send("sim", idle_clock + k * STEP, "idle") for k in range(100)] == [[]] * 100
        assert exchange.send("sim", stamp, "answer") == ["answer"]
        assert exchange.send("sim", stamp, "again") == []
    assert not exchange.lock_step.skipped


def test_in_order_the_answer_is_the_first_new_frame_after_the_question():
    exchange = Exchange(align="index")
    assert exchange.send("sim", 1 * STEP, "before any pose") == exchange.send("real", START) == []
    assert exchange.send("sim", 2 * STEP, "first") == ["first"]
    assert exchange.send("real", START + STEP) == exchange.send("sim", 2 * STEP, "first") == []
    assert exchange.send("sim", 3 * STEP, "second") == ["second"]


@pytest.mark.parametrize("settings", [{"align": "first"}, {"time_offset": 10**9 - 5}])
def test_a_simulator_with_its_own_zero(settings):
    exchange = Exchange(**settings)
    for k in range(3):
        exchange.send("real", START + k * STEP)
        assert k == 0 or exchange.send("sim", 9 * 10**9, "idle") == []
        assert exchange.send("sim", 5 * 10**9 + k * STEP, str(k)) == [str(k)]
