"""Between the core's results and the messages that carry them."""

import array
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from ros2_ipd.arrays import Array
from ros2_ipd.live.health import Health
from ros2_ipd.live.progress import OWN_FIELDS, Progress
from ros2_ipd.msg import (
    CheckStatus,
    IpdFrame,
    IpdStatus,
    RockCrop,
    RockTable,
    RunState,
    SkipCount,
    TaskFrame,
    TaskStatus,
)
from ros2_ipd.nodes.convert import byte_array, header, stamp_of
from ros2_ipd.run.format_1 import paired_rocks
from ros2_ipd.run.result import Check, Result, checks_of
from ros2_ipd.settings.judging import CheckName
from ros2_ipd.skips import Skip
from ros2_ipd.stats.window import Level, Window
from ros2_ipd.table import COLUMNS, CloseUp, Look, Rocks, ScoredFrame


def progress_message(progress: Progress) -> RunState:
    fields = {name: getattr(progress, name) for name in OWN_FIELDS}
    return RunState(**fields | {"skipped": _skip_counts(progress.skipped)}, description=progress.description)


def progress_of(message: RunState) -> Progress:
    fields = {name: getattr(message, name) for name in OWN_FIELDS}
    fields["skipped"] = {entry.reason: entry.count for entry in message.skipped}
    return Progress.from_description(message.description, **fields)


def frame_message(frame: ScoredFrame, progress: Progress) -> IpdFrame:
    real, sim = frame.pairs
    real_jpeg, sim_jpeg = frame.pictures() if frame.pictures else (b"", b"")
    return IpdFrame(
        header=header(frame.stamp),
        run=progress_message(progress),
        name=frame.name,
        width=frame.real_size[0],
        height=frame.real_size[1],
        real_iou=_sequence(real.score),
        sim_iou=_sequence(sim.score),
        real_xyxy=_sequence(real.xyxy),
        sim_xyxy=_sequence(sim.xyxy),
        classes=_sequence(real.classes),
        brightness=_sequence(real.brightness),
        unpaired_real=frame.real.unpaired_count,
        unpaired_sim=frame.sim.unpaired_count,
        false_real=frame.real.false_count,
        false_sim=frame.sim.false_count,
        crops=[_crop_message(close_up) for close_up in frame.close_ups],
        sim_width=frame.sim_size[0],
        sim_height=frame.sim_size[1],
        stands_for=frame.stands_for,
        alone=frame.alone,
        real_jpeg=byte_array(real_jpeg),
        sim_jpeg=byte_array(sim_jpeg),
        further=[TaskFrame(**_task_fields(each)) for each in frame.further],
        **_task_fields(frame),
    )


def frame_of(message: IpdFrame, stream: int) -> ScoredFrame:
    shared = ScoredFrame(
        stamp_of(message),
        message.name,
        real_size=(message.width, message.height),
        sim_size=(message.sim_width, message.sim_height),
        stands_for=message.stands_for,
        stream=stream,
        alone=message.alone,
    )
    jpegs = bytes(message.real_jpeg), bytes(message.sim_jpeg)
    frame = replace(
        _under_a_task(shared, message),
        pictures=(lambda: jpegs) if any(jpegs) else None,
        close_ups=[_close_up_of(crop) for crop in message.crops],
        further=[_under_a_task(shared, each) for each in message.further],
    )
    if message.run.format == 1:
        real, sim = _rocks_of_format_1(message)
        return replace(frame, real=real, sim=sim)
    return frame


def status_message(result: Result, window: Window, alarm: Level, head: Header) -> IpdStatus:
    latest = window.judgement
    values: dict[str, Any] = dict(result) | {
        "header": head,
        "format": IpdStatus.FORMAT__DEFAULT,
        "verdict": result.verdict.value,
        "skipped": _skip_counts(result.skipped),
        "window_ipd": latest.summary.ipd,
        "window_ipd_interval": latest.summary.ipd_interval,
        "window_noise_floor": latest.summary.noise_floor,
        "window_agreement": window.agreement,
        "alarm": int(alarm),
        "checks": _check_messages(result.checks),
        "window_verdict": latest.verdict.value,
        "window_checks": _check_messages(checks_of(latest)),
        "labels": result.settings.labels if result.settings else "",
        "tasks": [
            _filled(TaskStatus(), dict(own) | {"name": name, "verdict": own.verdict.value})
            for name, own in result.tasks.items()
        ],
    }
    return _filled(IpdStatus(), values)


def _filled(message: Any, values: Mapping[str, Any]) -> Any:
    for name in message.get_fields_and_field_types():
        unknown = [math.nan, math.nan] if name.endswith(("interval", "range")) else math.nan
        setattr(message, name, unknown if values[name] is None else values[name])
    return message


def diagnostics_message(health: Mapping[str, Health], hardware_id: str, head: Header) -> DiagnosticArray:
    statuses = [
        DiagnosticStatus(
            level=bytes([level]),
            name=name,
            message=message,
            hardware_id=hardware_id,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        for name, (level, message, values) in health.items()
    ]
    return DiagnosticArray(header=head, status=statuses)


def _task_fields(frame: ScoredFrame) -> dict[str, Any]:
    """Those of a TaskFrame, which an IpdFrame has too."""
    return {
        "real_rocks": _table_message(frame.real),
        "sim_rocks": _table_message(frame.sim),
        "refusal": str(frame.refusal or ""),
        "transform": [] if frame.transform is None else _sequence(frame.transform),
        "size_ratio": frame.size_ratio,
        "look": _sequence(np.array(frame.look)),
        "unconfirmed": frame.unconfirmed,
        "detected": frame.detected,
        "agreed": frame.agreed,
    }


def _under_a_task(shared: ScoredFrame, message: IpdFrame | TaskFrame) -> ScoredFrame:
    return replace(
        shared,
        real=_rocks_of(message.real_rocks),
        sim=_rocks_of(message.sim_rocks),
        refusal=Skip(message.refusal) if message.refusal else None,
        transform=np.reshape(message.transform, (2, 3)) if message.transform else None,
        size_ratio=message.size_ratio,
        look=Look(*message.look),
        unconfirmed=message.unconfirmed,
        detected=message.detected,
        agreed=message.agreed,
    )


def _crop_message(close_up: CloseUp) -> RockCrop:
    real, sim = close_up.jpegs()
    return RockCrop(pair=close_up.pair, real_jpeg=byte_array(real), sim_jpeg=byte_array(sim))


def _close_up_of(crop: RockCrop) -> CloseUp:
    return CloseUp(crop.pair, lambda: (bytes(crop.real_jpeg), bytes(crop.sim_jpeg)))


def _check_messages(checks: Mapping[CheckName, Check]) -> list[CheckStatus]:
    return [CheckStatus(name=name, status=check.status.value, text=check.text) for name, check in checks.items()]


def _skip_counts(skipped: Mapping[Skip, int]) -> list[SkipCount]:
    return [SkipCount(reason=reason.value, count=count) for reason, count in skipped.items() if count]


def _sequence(values: Array) -> Any:
    """An `array.array` is taken as it is, where a list's numbers are checked one by one and NaN may be refused."""
    return array.array("d", values.tobytes()) if values.dtype == np.float64 else values.tolist()


def _table_message(rocks: Rocks) -> RockTable:
    return RockTable(**{name: _sequence(getattr(rocks, name)) for name in COLUMNS})


def _rocks_of(message: RockTable) -> Rocks:
    return Rocks.of(len(message.labelled), **{name: getattr(message, name) for name in COLUMNS})


def _rocks_of_format_1(message: IpdFrame) -> tuple[Rocks, Rocks]:
    real = message.real_xyxy, message.real_iou, message.unpaired_real, message.false_real
    sim = message.sim_xyxy, message.sim_iou, message.unpaired_sim, message.false_sim
    return paired_rocks(message.classes, *real, brightness=message.brightness), paired_rocks(message.classes, *sim)
