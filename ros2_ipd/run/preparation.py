"""From sources to plans and surveys, whether the simulated side is recorded or rendered."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from ros2_ipd.errors import IpdError
from ros2_ipd.run.describe import describe_recorded, describe_twin
from ros2_ipd.run.kept_side import KeptSide
from ros2_ipd.run.spec import SimulatorSpec
from ros2_ipd.scoring.survey import Survey, survey_plans
from ros2_ipd.settings.scoring import OfflineSettings
from ros2_ipd.sources.plan import Plan, plan_sources


class Prepared(NamedTuple):
    plans: list[Plan]
    surveys: list[Survey]
    simulator: SimulatorSpec


def prepare(sources: Sequence[Path], settings: OfflineSettings, stack: ExitStack) -> Prepared:
    """A twin runs until the `stack` is closed."""
    if settings.scene:
        return _with_a_twin(sources, settings, stack)
    settings.refuse_settings_of_a_twin("keep_sim")
    plans = plan_sources(sources, settings)
    return Prepared(plans, survey_plans(plans, settings, settings.strict), describe_recorded(plans))


def _with_a_twin(sources: Sequence[Path], settings: OfflineSettings, stack: ExitStack) -> Prepared:
    from ros2_ipd.run.rendered_side import plan_for_a_twin, with_twins
    from ros2_ipd.simulators.twin import Twin

    if settings.cluster or settings.predictions or settings.sim_labels:
        raise IpdError("--scene makes the simulated side here, so leave out --cluster, --predictions and --sim-labels.")
    plans, surveys = plan_for_a_twin(sources, settings, settings.strict)
    twin = stack.enter_context(closing(Twin(settings)))
    simulator = describe_twin(twin, settings)
    for number, plan in enumerate(plans):
        folder = settings.keep_sim and settings.keep_sim / (str(number) if len(plans) > 1 else "")
        kept = KeptSide(folder, settings.out, settings.resume, simulator.fitted_to) if folder else None
        plans[number] = with_twins(plan, twin, settings, settings.labels == "projected", kept)
    return Prepared(plans, surveys, simulator)
