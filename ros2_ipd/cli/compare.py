"""ipd compare RUN RUN..."""

import json
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption


class Options(JsonOption):
    runs: Positional[list[Path]] = Field(description="Folders that `ipd score --out` or the monitor wrote.")
    out: Path | None = Field(None, description="Also write a page: this .html file, or report.html in this folder.")


def run(options: Options) -> int:
    from ros2_ipd.report.summary import ranking_text
    from ros2_ipd.run.entry import Entry
    from ros2_ipd.run.ranking import rank_runs

    entries = [Entry.open(folder) for folder in options.runs]
    ranking = rank_runs(entries)
    if options.out:
        from ros2_ipd.report.page import write_comparison

        write_comparison(options.out, ranking, entries)
    print(json.dumps(ranking.model_dump(mode="json"), indent=2) if options.as_json else ranking_text(ranking))
    return 0
