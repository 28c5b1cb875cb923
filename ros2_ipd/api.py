"""`ipd score` from Python, where a task may be the user's own."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ros2_ipd.run.offline import score_sources
from ros2_ipd.run.result import Result
from ros2_ipd.run.run import Run
from ros2_ipd.settings.base import parse
from ros2_ipd.settings.scoring import OfflineSettings
from ros2_ipd.tasks import Task


def score(*sources: str | Path, tasks: Mapping[str, Task] | None = None, **settings: Any) -> Result:
    """Takes the command's sources, and its settings under their parameters' names. `tasks` are scored as well."""
    return score_and_report(list(map(Path, sources)), parse(OfflineSettings, settings, "score"), own_tasks=tasks)[1]


def score_and_report(
    sources: Sequence[Path],
    settings: OfflineSettings,
    gate_limit: float | None = None,
    own_tasks: Mapping[str, Task] | None = None,
) -> tuple[Run, Result]:
    with closing(score_sources(sources, settings, gate_limit, own_tasks)) as scored:
        result = scored.save(final=True)
        if settings.out:
            from ros2_ipd.report.page import write_report

            write_report(settings.out, scored, result)
    return scored, result
