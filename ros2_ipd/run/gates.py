"""Whether a result is good enough for a CI job to pass."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ros2_ipd.errors import IpdError
from ros2_ipd.run.result import Figures, Result
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.stats.checks import Status
from ros2_ipd.stats.verdict import OF_THE_SCORES, Verdict

MUST_BE_DECIDED: tuple[CheckName, ...] = ("look", "coverage")  # so that starving a check is no way to pass
LOST_TO_LABELS = 0.08  # of IoU, at the upper end of what people's boxes cost
NARROW = 0.002  # a range of label error that is no wider settles nothing


class Gate(NamedTuple):
    name: str
    failures: Sequence[str] = ()
    doubt: str = ""
    """Why it can neither fail nor pass."""
    text: str = ""
    """What it measured, if the result does not say."""

    @property
    def status(self) -> str:
        return "fail" if self.failures else "undecided" if self.doubt else "pass"

    @property
    def words(self) -> str:
        return " ".join(self.failures) or self.doubt or self.text

    def marked(self, where: str) -> "Gate":
        doubt, text = (f"{words}{where}" if words else "" for words in (self.doubt, self.text))
        return Gate(self.name, [f"{failure}{where}" for failure in self.failures], doubt, text)


def gate_on_a_limit(result: Result, figure: str, limit: float) -> Gate:
    name = f"max-{figure.replace('_', '-')}"
    try:
        return Gate(name, failed_gates(result, {figure: limit}))
    except IpdError as error:
        return Gate(name, doubt=str(error))


def failed_gates(result: Result, limits: Mapping[str, float]) -> list[str]:
    """A sentence for each reason to fail, under any task. Raises where the gate can neither fail nor pass."""
    if not limits:
        return []
    if result.is_unpaired and "paired_ipd" in limits:
        raise IpdError("Unpaired sets have no paired IPD. Leave out --max-paired-ipd.")
    if result.held_out:
        return _on_held_out_frames(result.held_out, result.fitted_frames, limits)
    failures, doubts = [], []
    for name, figures in result.tasks.items():
        where = f" (with {name})" if len(result.tasks) > 1 else ""
        try:
            failures += [f"{failure}{where}" for failure in _under_one_task(figures, limits)]
        except IpdError as error:
            doubts.append(f"{error}{where}")
    if doubts and not failures:
        raise IpdError(doubts[0])
    return failures


def _under_one_task(result: Figures, limits: Mapping[str, float]) -> list[str]:
    if result.partial:
        raise undecided("The run is unfinished.")
    if result.verdict in (Verdict.WITHHELD, Verdict.NO_LABELS):
        raise undecided(result.verdict_text)
    failures = [
        f"{name}: {check.text}"
        for name, check in result.checks.items()
        if check.status is Status.FAIL and name not in OF_THE_SCORES
    ]
    if result.verdict is Verdict.TOO_LITTLE_DATA:
        raise undecided(result.verdict_text)
    if result.ipd_interval is None:
        return failures
    straddled = "ipd" in limits and _straddles(result, limits["ipd"])
    for name, limit in limits.items():
        shown, high = _tested(result, name)
        if high > limit and not (name == "ipd" and straddled):
            failures.append(f"{shown} may be as high as {high:.3f}, over {limit:g}.")
    if failures:
        return failures
    require_decided(result)
    if straddled and result.net_ipd_range:
        least, greatest = result.net_ipd_range
        raise undecided(
            f"Net of label error the IPD lies between {least:.3f} and {greatest:.3f}, and the limit is "
            f"{limits['ipd']:g}. {result.second_labels_advice}"
        )
    if "ipd" in limits and (hidden := _hidden_by_labels(result)) > limits["ipd"]:
        raise undecided(
            f"Without twins nothing bounds the real labels' error, which could hide a simulator that is too hard by "
            f"{hidden:.3f}, and the limit is {limits['ipd']:g}. {result.second_labels_advice}"
        )
    return []


def _hidden_by_labels(result: Figures) -> float:
    """Coarse labels lower the real scores, so equal scores may come from simulated rocks that are harder."""
    has_twins = result.paired_ipd is not None
    if has_twins or not result.bias_interval or result.net_ipd is not None or result.kind == "own":
        return 0.0
    return LOST_TO_LABELS - result.bias_interval[0]


def _on_held_out_frames(result: Result, fitted_frames: int, limits: Mapping[str, float]) -> list[str]:
    left_out = f"It leaves out the {fitted_frames} frames that the twin was fitted to."
    if not result.frames + result.refused_frames:
        raise undecided(f"{left_out} Score other frames.")
    try:
        return failed_gates(result, limits)
    except IpdError as error:
        raise IpdError(f"{error} {left_out}") from None


def _tested(result: Figures, name: str) -> tuple[str, float]:
    """The figure that a gate on `name` tests, and the upper end of its interval."""
    if name == "paired_ipd":
        assert result.paired_ipd_interval
        return name, result.paired_ipd_interval[1]
    if result.net_ipd_interval:
        return "net_ipd", result.net_ipd_interval[1]
    assert result.net_ipd_range_highs
    return name, max(result.net_ipd_range_highs)


def _straddles(result: Figures, limit: float) -> bool:
    """Whether it is the unknown share of label error that keeps the limit from holding."""
    if result.net_ipd is not None or not (result.net_ipd_range and result.net_ipd_range_highs):
        return False
    (least, greatest), (least_high, greatest_high) = result.net_ipd_range, result.net_ipd_range_highs
    return greatest - least > NARROW and (least <= limit < greatest or least_high <= limit < greatest_high)


def require_decided(figures: Figures) -> None:
    for name in MUST_BE_DECIDED:
        if (check := figures.checks[name]).status is Status.UNDECIDED:
            raise undecided(f"The {name} check is undecided. {check.text} Or pass --waive {name}.")


def undecided(why: str) -> IpdError:
    return IpdError(f"The gate cannot decide. {why}")
