"""Fit effects on some frames, and judge them on others."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import FrameError, IpdError
from ros2_ipd.report.summary import figure
from ros2_ipd.run.describe import describe_method
from ros2_ipd.run.spec import Method, Record
from ros2_ipd.scoring.panel import FrameWithViews
from ros2_ipd.scoring.scorer import FrameScorer
from ros2_ipd.scoring.survey import survey_plans
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.settings.scoring import RecordingSettings
from ros2_ipd.sources.plan import Plan, plan_sources
from ros2_ipd.sources.sampling import spread
from ros2_ipd.stats.accumulator import Interval, Summary
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.verdict import MOST, why_withheld
from ros2_ipd.tune.first_guess import Pictures, first_guess
from ros2_ipd.tune.metering import automatic_effects
from ros2_ipd.tune.space import HIGHEST, LOWEST, NAMES, Space
from ros2_ipd.tune.trial import Trial, look_of

FORMAT = 1
FEWEST_FRAMES = 4
FRAMES_A_GAP = 20  # one frame in this many is left out on either side of the split
FIRST_STEP = 0.3  # of the search, in the units of `space`
RESTRAINT = 0.004  # the gap that a large step from the first guess must be worth
CLEAR_WIN = 0.8  # the share of the first guess's gap that the search must get under
HELPS = 0.8  # the IPD on held-out frames must fall below this share
LOOK_MARGIN = 0.9  # of the limits of `look`; beyond it a trial costs as much gap as it is further out
FIT_THE_TWIN = "`ipd tune REAL --scene SCENE` also fits the camera, the light and the materials."


class Tuning(Record):
    """The content of tune.json."""

    format: int = FORMAT
    helped: bool
    verdict_text: str
    effects: Effects
    """Neutral where nothing helped."""
    tried: Effects
    mattered: dict[str, float]
    fit_frames: int
    held_out_frames: int
    before: Summary
    after: Summary
    ipd_change: float
    ipd_change_interval: Interval | None
    settings: Method


def tune_effects(sources: Sequence[Path], settings: RecordingSettings, frames: int, trials: int) -> Tuning:
    """Try up to `trials` sets of effects on up to `frames` frames of one stream."""
    if settings.sim_effects or settings.labels == "none":
        raise IpdError("Tuning needs labels, and starts from the plain simulated images: leave out --sim-effects.")
    if settings.unpaired:
        raise IpdError("Tuning compares each picture with its twin, so it cannot take --unpaired.")
    settings.require_one_model()
    if settings.predictions:
        raise IpdError("Tuning runs the detector on changed images, so it cannot use predictions.")
    if len(sources) > 2:
        raise IpdError("Give one bag that holds both sides, or a real and a simulated source.")
    (plan,) = plan_sources(sources, settings)
    with closing(FrameScorer(settings)) as scorer:
        scored = _score_once(plan, scorer, settings, frames)
    assert scorer.detector
    fitting, held_out = (Trial(part, scorer.detector) for part in _split(scored))
    pictures = [Pictures(each.real.image, each.sim.image, each.frame.stamp) for each in fitting.frames]
    automatic = automatic_effects([each.real for each in pictures], [each.sim for each in pictures])
    space, neutral = Space(fitting.frames[0].sim.size[0], automatic), Effects()
    effects = space.effects_at(_search(fitting, first_guess(pictures, space), space, trials))
    looks = look_of(held_out.rescored(effects)), look_of(fitting.rescored(effects) + held_out.rescored(effects))
    old, new = held_out.summary(neutral), held_out.summary(effects)
    assert old.ipd is not None and new.ipd is not None and old.paired_ipd is not None and new.paired_ipd is not None
    change, interval = held_out.change(effects)
    if old.noise_floor is not None and old.ipd <= old.noise_floor:
        helped, verdict = False, "Nothing to mend: on the held-out frames the gap is already within noise."
    elif failed := [look for look in looks if look.status is Status.FAIL]:
        helped = False
        verdict = f"No effects are offered, since the best ones fail `look`. {failed[0].text} {FIT_THE_TWIN}"
    elif new.ipd < HELPS * old.ipd and new.paired_ipd < old.paired_ipd:
        sure = "" if interval and interval[1] < 0 else ", though so few frames cannot rule out chance"
        helped, verdict = True, f"The effects remove {-change / old.ipd:.0%} of the IPD on the held-out frames{sure}."
    else:
        helped, verdict = (
            False,
            f"Nothing helped on the held-out frames: the gap is not in these effects. {FIT_THE_TWIN}",
        )
    used = [name for name, value in neutral if name in NAMES or getattr(effects, name) != value]
    undone = {name: effects.model_copy(update={name: getattr(neutral, name)}) for name in used if helped}
    mattered = {name: fitting.gap(without) - fitting.gap(effects) for name, without in undone.items()}
    return Tuning(
        helped=helped,
        verdict_text=verdict,
        effects=effects if helped else neutral,
        tried=effects,
        mattered=dict(sorted(mattered.items(), key=lambda item: -item[1])),
        fit_frames=len(fitting.frames),
        held_out_frames=len(held_out.frames),
        before=old,
        after=new,
        ipd_change=change,
        ipd_change_interval=interval,
        settings=describe_method(scorer, settings),
    )


def tuning_text(tuning: Tuning) -> str:
    counts = f"Fitted on {tuning.fit_frames} frames and judged on {tuning.held_out_frames} others."
    lines = [tuning.verdict_text, counts, ""]
    for when, summary in (("Before", tuning.before), ("After", tuning.after)):
        lines.append(f"  {when:<7} IPD {figure(summary, 'ipd')}, paired {figure(summary, 'paired_ipd')}")
    lines.append("")
    for name, loss in tuning.mattered.items():
        value = getattr(tuning.effects, name)
        lines.append(f"  {name:<12} {value:<8g} without it, IPD plus paired IPD moves by {loss:+.3f}")
    return "\n".join([*lines, f"Detector: {tuning.settings.detector_name}"])


def _score_once(plan: Plan, scorer: FrameScorer, settings: RecordingSettings, count: int) -> list[FrameWithViews]:
    """Those with paired rocks, of up to `count` frames spread over the recording."""
    (survey,) = survey_plans([plan], settings, strict=True)
    scorer.begin(survey)
    tally, kept = Tally(doubts=survey.doubts + scorer.doubts), []
    for outcome in scorer.score_all(spread(plan.frames, count)):
        if isinstance(outcome, FrameError):
            tally.skipped[outcome.reason] += 1
            continue
        tally.add(outcome.frame)
        if len(outcome.frame.pairs.real):
            kept.append(outcome)
    if reason := why_withheld(tally):
        raise IpdError(f"Cannot tune. {reason}")
    if len(kept) < FEWEST_FRAMES:
        raise IpdError(f"Tuning needs {FEWEST_FRAMES} frames with paired rocks, and there are {len(kept)}.")
    if np.mean(np.concatenate([scored.frame.pairs.real.score for scored in kept]) == 0) > MOST:
        raise IpdError("The detector misses most real rocks, so tuning would only blind it on the simulated ones too.")
    return kept


def _split(frames: Sequence[FrameWithViews]) -> tuple[Sequence[FrameWithViews], Sequence[FrameWithViews]]:
    """The first half fits and the second half judges. A gap between them keeps neighbours apart."""
    middle, gap = len(frames) // 2, len(frames) // FRAMES_A_GAP
    return frames[: middle - gap], frames[middle + gap :]


def _search(trial: Trial, guess: Floats, space: Space, trials: int) -> Floats:
    """CMA-ES, which copes with a gap that moves in steps as single rocks are found and lost."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import cma

    with tqdm(desc="Searching", total=trials, unit="trial", disable=None, leave=False) as progress:

        def cost(point: Floats) -> float:
            progress.update()
            effects = space.effects_at(point)
            unlike = max((look_of(trial.rescored(effects)).figure or 0) - LOOK_MARGIN, 0)
            return trial.gap(effects) + unlike + RESTRAINT * float(((point - guess) ** 2).sum())

        # The pictures may differ in ways that no effect mends, and then the guess is no place to start.
        tried = [(cost(point), point) for point in (guess, guess / 2, 0 * guess)]
        guess = min(tried, key=lambda entry: entry[0])[1]
        options = {"bounds": [LOWEST, HIGHEST], "seed": 1, "verbose": -9, "verb_log": 0}
        strategy = cma.CMAEvolutionStrategy(guess.clip(LOWEST + 1e-6, HIGHEST - 1e-6), FIRST_STEP, options)
        for _ in range(trials // strategy.popsize):
            points = strategy.ask()
            strategy.tell(points, list(map(cost, points)))
        # The best single trial is mostly the luckiest, so take the search's centre, and only if it clearly wins.
        found = np.asarray(strategy.result.xfavorite)
        return found if cost(found) < CLEAR_WIN * cost(guess) else guess
