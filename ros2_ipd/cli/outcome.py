"""Printing a result, and the exit status that goes with it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro
from pydantic import Field

from ros2_ipd.errors import IpdError
from ros2_ipd.settings.base import Settings

if TYPE_CHECKING:
    from ros2_ipd.run.gates import Gate
    from ros2_ipd.run.result import Result
    from ros2_ipd.run.run import Run

GATE_FAILED = 1


class JsonOption(Settings):
    as_json: Annotated[bool, tyro.conf.arg(name="json")] = Field(False, description="Print the result, alone, as JSON.")


class OutcomeOptions(JsonOption):
    max_ipd: float | None = Field(
        None, ge=0, description="Exit with 1 unless the IPD's interval stays at or below this, and the checks pass."
    )
    max_paired_ipd: float | None = Field(None, ge=0, description="The same for the paired IPD.")
    baseline: Path | None = Field(None, description="Exit with 1 if this run is worse than that one, beyond noise.")
    junit: Path | None = Field(None, description="Write the checks and the gates there, as JUnit XML.")

    @property
    def limits(self) -> dict[str, float]:
        """Each gated figure's."""
        limits = {"ipd": self.max_ipd, "paired_ipd": self.max_paired_ipd}
        return {name: limit for name, limit in limits.items() if limit is not None}


class Outcome:
    """Made before the run, which may take the baseline's own folder, and should not end in a mistyped path."""

    def __init__(self, options: OutcomeOptions) -> None:
        self._options, self._baseline = options, None
        if options.junit:
            options.junit.parent.mkdir(parents=True, exist_ok=True)
        if options.baseline:
            from ros2_ipd.run.entry import Entry

            self._baseline = Entry.open(options.baseline)

    @property
    def is_awaited(self) -> bool:
        """Whether a program reads it."""
        options = self._options
        return bool(options.as_json or options.limits or options.baseline or options.junit)

    @property
    def settings_of_the_baseline(self) -> dict[str, str]:
        """Every machine can score in 32 bits. If the baseline has fewer, the gate allows for the difference."""
        method = self._baseline.run.spec.method if self._baseline else None
        return {"precision": "f32"} if method and method.precision == "f32" else {}

    def conclude(self, run: "Run", result: "Result") -> int:
        """Print the result and apply the gates."""
        from ros2_ipd.report.summary import nothing_scored, summary_text

        problem = nothing_scored(result)
        gates = self._gates(run, result, problem)
        self._write(run, result, gates)
        if self._options.as_json:
            print(result.to_json())
        elif not problem:
            print(summary_text(result), *(f"Baseline: {gate.text}" for gate in gates if gate.text), sep="\n")
        if problem:
            raise IpdError(problem)
        for failure in (failures := dict.fromkeys(failure for gate in gates for failure in gate.failures)):
            print(f"Gate failed: {failure}", file=sys.stderr)
        if not failures and (doubt := next((gate.doubt for gate in gates if gate.doubt), "")):
            raise IpdError(doubt)
        return GATE_FAILED if failures else 0

    def _gates(self, run: "Run", result: "Result", problem: str) -> list["Gate"]:
        from ros2_ipd.run.gates import Gate, gate_on_a_limit

        if problem:
            return [Gate("scored", doubt=problem)]
        gates = [gate_on_a_limit(result, name, limit) for name, limit in self._options.limits.items()]
        if self._baseline:
            from ros2_ipd.run.baseline import NAME, gate_on_change
            from ros2_ipd.run.entry import Entry

            try:
                gates.append(gate_on_change(self._baseline, Entry.of("this run", run, result)))
            except IpdError as error:
                gates.append(Gate(NAME, doubt=str(error)))
        return gates

    def _write(self, run: "Run", result: "Result", gates: list["Gate"]) -> None:
        from ros2_ipd.files import write_whole
        from ros2_ipd.report.junit import junit_xml
        from ros2_ipd.report.markdown import summary_markdown
        from ros2_ipd.run.folder import SUMMARY

        if self._options.junit:
            write_whole(self._options.junit, junit_xml(result, gates))
        if gates and run.folder and run.folder.file_bytes:
            write_whole(run.folder.path / SUMMARY, summary_markdown(result, gates))
