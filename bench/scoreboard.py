"""How often the verdict blames a perfect simulator, and how often it stops a wrong one.

`python bench/scoreboard.py [--first-seed N] [--runs N] [NAME...]`. Each run writes folders, and scores them
as `ipd score --predictions --max-ipd 0.05` does. The limits of the checks were set on seeds under 2000.
"""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tyro

from ros2_ipd.cores import CORES
from ros2_ipd.errors import IpdError
from ros2_ipd.run.gates import failed_gates
from ros2_ipd.run.offline import score_sources
from ros2_ipd.settings.scoring import OfflineSettings

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from simulated_drives import write_drive
from simulator_zoo import PERFECT, WRONG

GATE = 0.05
LENGTHS = (20, 200)


class Outcome(NamedTuple):
    verdict: str
    failed: list[str]
    passes_the_gate: bool


def score(name: str, frames: int, seed: int) -> Outcome:
    drive = PERFECT[name] if name in PERFECT else WRONG[name][1]
    with tempfile.TemporaryDirectory() as scratch:
        folders = write_drive(Path(scratch), seed, frames, **drive)
        second_labels = [Path(scratch) / "second"] if "second_labels" in drive else []
        settings = OfflineSettings(predictions=True, second_labels=second_labels)
        with closing(score_sources(folders, settings, GATE)) as run:
            result = run.result(final=True)
    try:
        passes = not failed_gates(result, {"ipd": GATE})
    except IpdError:
        passes = False
    return Outcome(result.verdict, [name for name, check in result.checks.items() if check.status == "fail"], passes)


def blamed(outcomes: list[Outcome]) -> str:
    reasons = [
        outcome.failed or ["withheld"] for outcome in outcomes if outcome.failed or outcome.verdict == "withheld"
    ]
    named = ", ".join(f"{count} {name}" for name, count in Counter(reason[0] for reason in reasons).items())
    return f"{len(reasons)} ({named})" if reasons else "0"


def main(names: tyro.conf.Positional[tuple[str, ...]] = (), first_seed: int = 2000, runs: int = 20) -> None:
    """Perfect simulators get more runs, since their rate is a small one."""
    with ProcessPoolExecutor(CORES) as pool:

        def outcomes(name: str, counts: tuple[int, int]) -> list[list[Outcome]]:
            return [
                list(pool.map(partial(score, name, frames), range(first_seed, first_seed + count)))
                for count, frames in zip(counts, LENGTHS, strict=True)
            ]

        counts, rule = (3 * runs, 3 * runs // 2), f"{'| --- ' * 4}|"
        print(f"| perfect | blamed, of {counts[0]} short runs | of {counts[1]} long | long ones that pass |\n{rule}")
        for name in (name for name in PERFECT if not names or name in names):
            short, long = outcomes(name, counts)
            print(f"| {name} | {blamed(short)} | {blamed(long)} | {sum(o.passes_the_gate for o in long)} |", flush=True)
        print(f"\n| wrong | stopped, of {runs} short runs | of {runs} long | long ones that fail this check |\n{rule}")
        for name in (name for name in WRONG if not names or name in names):
            both, check = outcomes(name, (runs, runs)), WRONG[name][0]
            # The gate that is meant for errors that cancel is --max-paired-ipd; without it, the verdict tells.
            short, long = (sum(not o.passes_the_gate or o.verdict == "rocks_disagree" for o in each) for each in both)
            print(f"| {name} | {short} | {long} | {sum(check in o.failed for o in both[1])} `{check}` |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
