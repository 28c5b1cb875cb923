"""The optimisation loop that every network here shares: mixed precision, checkpoints and progress."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from ros2_ipd.files import writing_to
from ros2_ipd.text import printable
from ros2_ipd.training.checkpoint import Checkpoint, Recipe

CHECKPOINT_SECONDS, LOG_SECONDS = 60, 30
LOG = "training.log"
WARM_UP = 0.03  # share of the steps
COSINE_MIDDLE, COSINE_SWING = 0.505, 0.495  # the learning rate falls from all of its peak to a hundredth
WEIGHT_DECAY = 0.05
ADAM_BETAS = (0.9, 0.99)
MAX_GRADIENT_NORM = 10.0
SHOWN_LOSSES = 50  # the progress bar gives the mean of the latest


class History(NamedTuple):
    losses: list[float]
    """Of every step, with those of earlier runs."""
    steps_taken: int
    """By this run: 0 if the checkpoint was already finished."""


def best_device() -> torch.device:
    """CUDA where there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, which about doubles the speed; float32 elsewhere."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def optimise(
    network: torch.nn.Module,
    loss_at: Callable[[int, np.random.Generator], torch.Tensor],
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    recipe: Recipe,
) -> History:
    """Train with AdamW on a cosine schedule.

    `loss_at` gets the step and a generator seeded by it. A run carries on from `checkpoint` if that
    was made with the same `recipe`, and is refused if it was not.
    """
    weights = list(network.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=ADAM_BETAS, fused=True)
    store = Checkpoint(checkpoint, recipe, network, optimiser)
    progress = store.restore(steps)
    first_step = len(progress.losses)
    network.train()
    saved_at = logged_at = time.monotonic()
    bar = tqdm(range(first_step, steps), "Training", steps, initial=first_step, unit="step", disable=None)
    for step in bar:
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * _schedule(step, steps)
        loss = loss_at(step, np.random.default_rng(step))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
        optimiser.step()
        progress.losses.append(loss.item())
        shown_loss = np.mean(progress.losses[-SHOWN_LOSSES:])
        bar.set_postfix(loss=shown_loss, refresh=False)
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS or step == steps - 1:
            store.save(progress)
            saved_at = time.monotonic()
        if time.monotonic() - logged_at > LOG_SECONDS or step in (first_step, steps - 1):
            logged_at, line = time.monotonic(), f"Step {step + 1} of {steps}: loss {shown_loss:.4g}"
            append_to_log(checkpoint.parent, line)
            if bar.disable:  # with no terminal, as in CI
                print(line, file=sys.stderr)
    network.eval()
    return History(progress.losses, steps - first_step)


def append_to_log(folder: Path, *lines: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with writing_to(folder / LOG), (folder / LOG).open("a", encoding="utf-8") as log:
        log.writelines(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {printable(line)}\n" for line in lines)


def _schedule(step: int, steps: int) -> float:
    """The learning rate, as a share of its peak."""
    warm_up = min(1, (step + 1) / (WARM_UP * steps))
    return warm_up * (COSINE_MIDDLE + COSINE_SWING * math.cos(math.pi * step / steps))
