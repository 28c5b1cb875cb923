"""Whether a verdict, or a ranking, stays the same under other detectors and other confidence thresholds."""

from collections.abc import Mapping

from ros2_ipd.run.spec import Record


class Steadiness(Record):
    """Each is None where there is nothing else to hold it against."""

    holds_for_every_task: bool | None = None
    holds_across_confidence: bool | None = None
    holds_text: str = ""


def steadiness(what: str, by_task: Mapping[str, str], by_confidence: Mapping[str, Mapping[float, str]]) -> Steadiness:
    """Outcomes are in words. A task's thresholds are held against its own, and the tasks against the first."""
    first, sentences = next(iter(by_task.values())), []
    others = [f"{outcome} with {name}" for name, outcome in by_task.items() if outcome != first]
    if len(by_task) > 1:
        holds = f"The {what} holds for all {len(by_task)} tasks."
        sentences.append(f"The {what} depends on the task: it is {'; '.join(others)}." if others else holds)
    changes = []
    for name, outcomes in by_confidence.items():
        with_task = f" with {name}" if len(by_task) > 1 else ""
        for outcome in dict.fromkeys(outcome for outcome in outcomes.values() if outcome != by_task[name]):
            places = " and ".join(f"{confidence:g}" for confidence in outcomes if outcomes[confidence] == outcome)
            changes.append(f"{outcome} at {places}{with_task}")
    tried = sorted({confidence for outcomes in by_confidence.values() for confidence in outcomes})
    if changes:
        sentences.append(f"The {what} depends on the confidence: it is {'; '.join(changes)}.")
    elif len(tried) > 1:
        sentences.append(f"The {what} holds at confidences from {tried[0]:g} to {tried[-1]:g}.")
    return Steadiness(
        holds_for_every_task=not others if len(by_task) > 1 else None,
        holds_across_confidence=not changes if changes or len(tried) > 1 else None,
        holds_text=" ".join(sentences),
    )
