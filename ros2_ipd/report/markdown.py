"""summary.md: the result, for a comment on a pull request."""

import re
from collections.abc import Sequence

from ros2_ipd.report.summary import figure_rows, task_text
from ros2_ipd.run.gates import Gate
from ros2_ipd.run.result import Result
from ros2_ipd.text import printable

MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!]")
LINKED = re.compile(r"([@#]|:(?=\S)|www(?=\.))")  # what a code host turns into mentions, links and emoji


def summary_markdown(result: Result, gates: Sequence[Gate] = ()) -> str:
    parts = [f"## Simulator fidelity{_plain(f': {result.tag}') if result.tag else ''}", _plain(result.verdict_text)]
    parts += ["This is part of the input only."] if result.partial else []
    parts += _table(("gate", "status", ""), [(gate.name, gate.status, gate.words) for gate in gates])
    parts += _table(("figure", "value"), [row for row in figure_rows(result).items() if row[1]])
    checks = [(name, check.status.value.replace("_", " "), check.text) for name, check in result.checks.items()]
    parts += _table(("check", "status", ""), checks)
    if len(result.tasks) > 1:
        parts += _table(("task", ""), [(name, task_text(own)) for name, own in result.tasks.items()])
    notes = [note for note in result.notes if note not in result.verdict_text]
    for title, mark, sentences in (("What to fix first", "1.", result.advice), ("Notes", "-", notes)):
        parts += [f"### {title}", "\n".join(f"{mark} {_plain(each)}" for each in sentences)] if sentences else []
    return "\n\n".join(parts) + "\n"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    cells = ([f"**{cell}**" if cell == "fail" else _plain(cell) for cell in row] for row in rows)
    lines = (f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))
    return ["\n".join(lines)] if rows else []


def _plain(text: str) -> str:
    return LINKED.sub("\\1\N{WORD JOINER}", MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split())))
