"""Fit effects on some frames, and judge them on others."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from tqdm import tqdm

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.scoring.scorer import FrameScorer, Scored
from ros2_ipd.scoring.survey import spread, survey_plan
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.sources.plan import Plan
from ros2_ipd.stats.compare import ipd_difference
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.verdict import judge
from ros2_ipd.tune.first_guess import first_guess
from ros2_ipd.tune.space import HIGHEST, LOWEST, NAMES, effects_at
from ros2_ipd.tune.trial import Trial

FORMAT = 1
FEWEST_FRAMES = 4
RESTRAINT = 0.004  # the gap that a large step from the first guess must be worth
CLEAR_WIN = 0.8  # the share of the first guess's gap that the search must get under
HELPS = 0.8  # the IPD on held-out frames must fall below this share


def tune_effects(plan: Plan, scorer: FrameScorer, frames: int, trials: int) -> dict[str, Any]:
    """The content of tune.json. Its `effects` are neutral where nothing helped."""
    if scorer.detector is None:
        raise IpdError("Tuning runs the detector on changed images, so it cannot use predictions.")
    fitting, held_out = (Trial(part, scorer.detector) for part in _split(_score_once(plan, scorer, frames)))
    width, neutral = fitting.frames[0].sim.size[0], Effects()
    effects = effects_at(_search(fitting, first_guess(fitting.frames), width, trials), width)
    before, after = held_out.accumulate(neutral), held_out.accumulate(effects)
    old, new = before.summary(), after.summary()
    assert old.ipd is not None and new.ipd is not None and old.paired_ipd is not None and new.paired_ipd is not None
    change, interval = ipd_difference(before, after)
    if old.noise_floor is not None and old.ipd <= old.noise_floor:
        helped, verdict = False, "Nothing to mend: on the held-out frames the gap is already within noise."
    elif new.ipd < HELPS * old.ipd and new.paired_ipd < old.paired_ipd:
        sure = "" if interval and interval[1] < 0 else ", though so few frames cannot rule out chance"
        helped, verdict = True, f"The effects remove {-change / old.ipd:.0%} of the IPD on the held-out frames{sure}."
    else:
        helped, verdict = False, "Nothing helped on the held-out frames: the gap is not in these camera effects."
    undone = {name: effects.model_copy(update={name: getattr(neutral, name)}) for name in NAMES if helped}
    mattered = {name: fitting.gap(without) - fitting.gap(effects) for name, without in undone.items()}
    return {
        "format": FORMAT,
        "helped": helped,
        "verdict_text": verdict,
        "effects": (effects if helped else neutral).model_dump(),
        "tried": effects.model_dump(),
        "mattered": dict(sorted(mattered.items(), key=lambda item: -item[1])),
        "fit_frames": len(fitting.frames),
        "held_out_frames": len(held_out.frames),
        "before": asdict(old),
        "after": asdict(new),
        "ipd_change": change,
        "ipd_change_interval": interval,
        "settings": scorer.describe(),
    }


def _score_once(plan: Plan, scorer: FrameScorer, count: int) -> list[Scored]:
    """Up to `count` frames, spread over the recording."""
    survey = survey_plan(plan, scorer.settings, strict=True)
    scorer.begin(survey)
    tally, kept = Tally(doubts=survey.doubts), []
    for row in spread(count, len(plan)).tolist():
        try:
            scored = scorer.submit(next(plan.frames(row, row + 1))).result()
        except FrameError as error:
            tally.skipped[error.reason] += 1
            continue
        tally.add(scored.score)
        kept += [scored] * bool(len(scored.score.real_iou))
    verdict = judge(tally, tally.accumulator.summary())
    if verdict.kind == "withheld":
        raise IpdError(f"Cannot tune. {verdict.text.removeprefix('No verdict. ')}")
    if len(kept) < FEWEST_FRAMES:
        raise IpdError(f"Tuning needs {FEWEST_FRAMES} frames with paired rocks, and there are {len(kept)}.")
    if np.mean(np.concatenate([frame.score.real_iou for frame in kept]) == 0) > 0.5:
        raise IpdError("The detector misses most real rocks, so tuning would only blind it on the simulated ones too.")
    return kept


def _split(frames: Sequence[Scored]) -> tuple[Sequence[Scored], Sequence[Scored]]:
    """The first half fits and the second half judges. A gap between them keeps neighbours apart."""
    middle, gap = len(frames) // 2, len(frames) // 20
    return frames[: middle - gap], frames[middle + gap :]


def _search(trial: Trial, guess: Floats, width: int, trials: int) -> Floats:
    """CMA-ES, which copes with a gap that moves in steps as single rocks are found and lost."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import cma

    with tqdm(desc="Searching", total=trials, unit="trial", disable=None, leave=False) as progress:

        def cost(point: Floats) -> float:
            progress.update()
            return trial.gap(effects_at(point, width)) + RESTRAINT * float(((point - guess) ** 2).sum())

        # The pictures may differ in ways that no effect mends, and then the guess is no place to start.
        tried = [(cost(point), point) for point in (guess, guess / 2, 0 * guess)]
        guess = min(tried, key=lambda entry: entry[0])[1]
        options = {"bounds": [LOWEST, HIGHEST], "seed": 1, "verbose": -9, "verb_log": 0}
        strategy = cma.CMAEvolutionStrategy(guess.clip(LOWEST + 1e-6, HIGHEST - 1e-6), 0.3, options)
        for _ in range(trials // strategy.popsize):
            points = strategy.ask()
            strategy.tell(points, list(map(cost, points)))
        # The best single trial is mostly the luckiest, so take the search's centre, and only if it clearly wins.
        found = np.asarray(strategy.result.xfavorite)
        return found if cost(found) < CLEAR_WIN * cost(guess) else guess
