"""ipd compare RUN RUN..."""

import json
from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption


class Options(JsonOption):
    runs: Positional[list[Path]] = Field(description="Folders that `ipd score --out` or the monitor wrote.")


def run(options: Options) -> int:
    from ros2_ipd.report.summary import ranking_text
    from ros2_ipd.run.ranking import rank_runs

    ranking = rank_runs(options.runs)
    print(json.dumps(ranking.model_dump(mode="json"), indent=2) if options.as_json else ranking_text(ranking))
    return 0
