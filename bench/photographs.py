"""How often real photographs fail a check against copies of themselves: `python bench/photographs.py`."""

import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import tyro

from ros2_ipd.run.offline import score_sources
from ros2_ipd.settings.scoring import OfflineSettings

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "test"))
from photograph_copies import write_copies  # noqa: E402


def main(source: Path = ROOT.parent / "shared/chang_e", first_seed: int = 2000, runs: int = 50) -> None:
    verdicts, blamed = Counter[str](), 0
    for seed in range(first_seed, first_seed + runs):
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(score_sources(write_copies(source, Path(scratch), seed), OfflineSettings())) as run,
        ):
            result = run.result(final=True)
        verdicts[result.verdict.value] += 1
        if failures := [f"{name}: {check.text}" for name, check in result.checks.items() if check.status == "fail"]:
            blamed += 1
            print(f"seed {seed}:", *failures, flush=True)
    print(f"{blamed} of {runs} runs fail a check. Verdicts: {dict(verdicts)}")


if __name__ == "__main__":
    tyro.cli(main)
