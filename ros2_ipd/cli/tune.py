"""ipd tune REAL --scene SCENE, ipd tune REAL SIM"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.cli.outcome import JsonOption
from ros2_ipd.cli.repeatable import RecordingOptions
from ros2_ipd.settings.scoring import TuneSettings


class Options(JsonOption, RecordingOptions, TuneSettings):
    sources: Positional[list[Path]] = Field(
        description="With --scene, REAL: folders or bags. Without, REAL SIM, or one bag with both sides."
    )
    out: Path | None = Field(None, description="Write twin.yaml or effects.yaml, and the report, here.")


def run(options: Options) -> int:
    from ros2_ipd.files import move_aside, write_whole

    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    text, files = _fit_twin(options) if options.scene else _find_effects(options)
    print(files["tune.json"] if options.as_json else text)
    if options.out:
        move_aside(options.out, list(files))
        for name, content in files.items():
            write_whole(options.out / name, content)
    return 0


def _fit_twin(options: Options) -> tuple[str, dict[str, str]]:
    from ros2_ipd.report.ladder import ladder_page, ladder_text
    from ros2_ipd.settings.twin import format_twin
    from ros2_ipd.tune.twin.fitting import fit_twin

    fit, ladder, illustrations = fit_twin(options.sources, options)
    files = {"tune.json": ladder.model_dump_json(indent=2)}
    if options.out:
        files |= {"twin.yaml": format_twin(fit, options.out), "report.html": ladder_page(ladder, illustrations)}
    return ladder_text(ladder), files


def _find_effects(options: Options) -> tuple[str, dict[str, str]]:
    from ros2_ipd.camera.sensor import format_effects
    from ros2_ipd.tune.search import tune_effects, tuning_text

    options.refuse_settings_of_a_twin()
    tuning = tune_effects(options.sources, options, options.frames, options.trials)
    files = {"effects.yaml": format_effects(tuning.effects), "tune.json": tuning.model_dump_json(indent=2)}
    return tuning_text(tuning), files
