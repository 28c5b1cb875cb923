"""How often `--baseline` fails, over generated runs of 100 frames: `python bench/baseline_gate.py [RUNS]`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from release_pairs import gate_of

FIRST_SEED = 1000  # the tests use the lowest


def main(runs: int) -> None:
    print("| the baseline's IPD | misses that flicker | an equal simulator fails | a rise of 0.05 fails |")
    print("| --- | --- | --- | --- |")
    for ipd, flicker in ((0, 0.2), (0, 1), (0.1, 0.2), (0.1, 1)):
        seeds = range(FIRST_SEED, FIRST_SEED + runs)
        shares = (sum(bool(gate_of(seed, (ipd, ipd + rise), flicker).failures) for seed in seeds) for rise in (0, 0.05))
        print(f"| {ipd} | {flicker:.0%} |", *(f"{share} of {runs} |" for share in shares), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
