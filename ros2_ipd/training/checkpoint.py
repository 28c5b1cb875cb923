"""checkpoint.pt: how far a training has come, and which run it belongs to."""

import io
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole

FORMAT = 2
FORMAT_WITHOUT_FINGERPRINTS = 1  # such a file has no "format" either

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what a training gives."""

    summary: str
    """For the user. It is all that format 1 records, so its wording is part of that format."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that the summary leaves out."""
    fingerprints: Mapping[str, str | None] = field(default_factory=dict)
    """Of the inputs' content, under the names that a refusal gives them."""


@dataclass
class Progress:
    losses: list[float] = field(default_factory=list)
    """One for each step taken."""
    unchecked_steps: int = 0
    """How many of the first steps come from a format 1 checkpoint, and so from unknown data."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    recipe: Recipe
    network: torch.nn.Module
    optimiser: torch.optim.Optimizer

    def save(self, progress: Progress) -> None:
        content = {
            "format": FORMAT,
            "recipe": self.recipe.summary,
            "settings": dict(self.recipe.settings),
            "fingerprints": dict(self.recipe.fingerprints),
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "losses": progress.losses,
            "unchecked_steps": progress.unchecked_steps,
        }
        save_whole(self.path, content)

    def restore(self, steps: int) -> Progress:
        """Put the network and the optimiser where this run of `steps` stopped. Another run's file is refused."""
        if not self.path.exists():
            return Progress()
        saved = self._read()
        if difference := self._difference(saved):
            raise IpdError(f"{self.path} belongs to another run: {difference}. Choose another --out.")
        losses = saved["losses"]
        if saved["format"] == FORMAT:
            progress = Progress(losses, saved["unchecked_steps"])
        elif len(losses) < steps:
            progress = Progress(losses, unchecked_steps=len(losses))
        else:
            raise IpdError(
                f"{self.path} is a finished run of release 0.1.0, which did not record its data, so it may belong "
                "to another run. Its network can still be used. To train, delete this file or choose another --out."
            )
        if progress.unchecked_steps:
            log.warning(
                f"Release 0.1.0 took the first {progress.unchecked_steps} steps of {self.path}. "
                "Their data could not be checked, nor could all their settings."
            )
        self.network.load_state_dict(saved["network"])
        self.optimiser.load_state_dict(saved["optimiser"])
        return progress

    def _read(self) -> dict[str, Any]:
        damaged = IpdError(f"{self.path} is damaged, or is no checkpoint of `ipd train`. Choose another --out.")
        content = io.BytesIO(self.path.read_bytes())
        try:
            saved = {"format": FORMAT_WITHOUT_FINGERPRINTS, **torch.load(content, "cpu", weights_only=True)}
        except Exception:  # torch and pickle each fail in their own ways
            raise damaged from None
        if saved["format"] not in (FORMAT_WITHOUT_FINGERPRINTS, FORMAT):
            raise IpdError(
                f"{self.path} has format {saved['format']}, and this release reads up to {FORMAT}. Upgrade ros2_ipd."
            )
        required = {"recipe", "network", "optimiser", "losses"}
        if saved["format"] == FORMAT:
            required |= {"settings", "fingerprints", "unchecked_steps"}
        if not required <= saved.keys():
            raise damaged
        return saved

    def _difference(self, saved: Mapping[str, Any]) -> str | None:
        if saved["recipe"] != self.recipe.summary:
            return f"it is of {saved['recipe']}, not of {self.recipe.summary}"
        if saved["format"] == FORMAT_WITHOUT_FINGERPRINTS:
            return None
        for name, content in self.recipe.fingerprints.items():
            if saved["fingerprints"].get(name) != content:
                return f"it was trained with other {name}"
        for name, value in self.recipe.settings.items():
            if saved["settings"].get(name) != value:
                return f"its {name} is {saved['settings'].get(name)}, not {value}"
        return None


def save_whole(path: Path, content: object) -> None:
    """`torch.save`, but whole or not at all, and with an OSError if the disk is full."""
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_whole(path, buffer.getvalue())
