"""Clocks, and the rows of the table."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

IPD = [str(Path(sys.executable).with_name("ipd"))]
POLAR = Path(__file__).resolve().parents[2] / "shared/polar"
# A child's own peak counts from its parent's size at the fork, so a small parent goes in between.
_PEAK = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=-3); print(r.getrusage(-1)[2])"
)


def seconds(work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
    """The median, after one run that is not counted."""
    times = []
    for _ in range(repeats + warm):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm:])


def command(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds_and_megabytes(words: Sequence[object]) -> tuple[float, float]:
    start = time.perf_counter()
    peak = int(command(sys.executable, "-c", _PEAK, *words))
    return time.perf_counter() - start, peak / 1000


def shown(duration: float) -> str:
    return f"{duration:.3g} s" if duration >= 1 else f"{duration * 1000:.3g} ms"


def row(what: str, ours: str, baseline: str = "", ratio: float | None = None) -> None:
    print(f"| {what} | {ours} | {baseline} | {f'{ratio:.1f}×' if ratio else ''} |", flush=True)


def versus(what: str, ours: float, name: str, theirs: float) -> None:
    row(what, shown(ours), f"{name}: {shown(theirs)}", theirs / ours)
