"""The optimisation loop that every network here shares: mixed precision, checkpoints and progress."""

import io
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole

CHECKPOINT_SECONDS = 60
WARM_UP = 0.03  # share of the steps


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


def save_whole(path: Path, content: object) -> None:
    """`torch.save`, but whole or not at all, and with an OSError if the disk is full."""
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_whole(path, buffer.getvalue())


def optimise(
    network: torch.nn.Module,
    loss_at: Callable[[int, np.random.Generator], torch.Tensor],
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    recipe: str,
) -> list[float]:
    """Train with AdamW on a cosine schedule, and return each step's loss.

    `loss_at` gets the step and a generator seeded by it. A run carries on from `checkpoint` if that
    was made with the same `recipe`, a description of the data and settings.
    """
    weights = list(network.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": 0.05},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    losses: list[float] = []
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if saved["recipe"] != recipe:
            raise IpdError(f"{checkpoint} belongs to another run ({saved['recipe']}). Choose another --out.")
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        losses = saved["losses"]
    network.train()
    saved_at = time.monotonic()
    progress = tqdm(range(len(losses), steps), "Training", steps, initial=len(losses), unit="step", disable=None)
    for step in progress:
        share = min(1, (step + 1) / (WARM_UP * steps)) * (0.505 + 0.495 * math.cos(math.pi * step / steps))
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * share
        loss = loss_at(step, np.random.default_rng(step))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights, 10.0)
        optimiser.step()
        losses.append(loss.item())
        progress.set_postfix(loss=np.mean(losses[-50:]), refresh=False)
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS or step == steps - 1:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            save_whole(checkpoint, {**state, "losses": losses, "recipe": recipe})
            saved_at = time.monotonic()
    network.eval()
    return losses
