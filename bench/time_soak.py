"""Ten minutes of the live graph, at three times the rate that it can score."""

import signal
from pathlib import Path

import psutil
from graph import Peer
from inputs import drive
from measure import row
from traffic import Timings, flat_out, paced, sender

from ros2_ipd.msg import IpdFrame

MINUTES, WARM_UP = 10, 60


def run(_scratch: Path) -> None:
    timings, memory = Timings(), []
    with Peer() as peer:
        process = peer.live()
        timings.watch(peer, "/ipd/frame", IpdFrame)
        peer.offer_frames(parts=["ground_truth"])
        flat_out(peer, timings, send := sender(peer, drive(8, 1280, 720)), WARM_UP)
        hertz, monitor = 3 * timings.hertz(), psutil.Process(process.popen.pid)
        step = round(60 * hertz)
        for start in range(WARM_UP, WARM_UP + MINUTES * step, step):
            paced(peer, timings, send, range(start, start + step), hertz)
            memory.append(sum(node.memory_info().rss for node in (monitor, *monitor.children())) / 1e6)
        peer.pause(2)
        result = process.result(signal.SIGINT)
    row(
        f"{MINUTES} minutes at {hertz:.0f} pairs/s: memory each minute",
        ", ".join(f"{size:.0f}" for size in memory) + " MB",
    )
    row("… latency", timings.latency(skip=WARM_UP))
    row(f"… of {len(timings.sent)} frames", f"{result['frames']} scored, {result['skipped']} skipped")
