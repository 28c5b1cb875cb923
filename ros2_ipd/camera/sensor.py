"""What a lens and a sensor do to the light that reaches them."""

from pathlib import Path

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Pixels
from ros2_ipd.errors import IpdError
from ros2_ipd.files import read_yaml
from ros2_ipd.settings.base import parse
from ros2_ipd.settings.rendering import Effects

FORMAT = 2
READABLE = ("1", "2")
FAINTEST = 1e-6  # of full scale: no gain brings up a picture that is darker
METERED = 4  # every so many rows and columns
SEEDS = 2**63  # a stamp may be negative, and a seed may not


def capture(radiance: Floats, effects: Effects, rng: np.random.Generator) -> Pixels:
    """An 8-bit picture of (H, W) or (H, W, 3) radiance, blue first, in which 1 is full scale."""
    signal: Array = np.multiply(radiance, effects.exposure, dtype=np.float32)
    if effects.vignetting:
        y_squared, x_squared = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in signal.shape[:2])
        kept = 1 - np.float32(effects.vignetting / 2) * (y_squared[:, None] + x_squared)
        signal *= kept if signal.ndim == 2 else kept[..., None]
    if signal.ndim == 3 and (effects.auto_white_balance or (effects.red_gain, effects.blue_gain) != (1, 1)):
        means = signal[::METERED, ::METERED].mean(axis=(0, 1)) + FAINTEST
        signal *= (means[1] / means) ** effects.auto_white_balance * (effects.blue_gain, 1, effects.red_gain)
    if effects.auto_exposure:
        signal *= effects.auto_exposure / max(float(signal[::METERED, ::METERED].mean()), FAINTEST)
    if effects.blur:
        signal = cv2.GaussianBlur(signal, (0, 0), effects.blur)
    if effects.shot_noise or effects.read_noise:
        sigma = np.sqrt(signal * np.float32(effects.shot_noise**2) + np.float32(effects.read_noise**2))
        signal += sigma * rng.standard_normal(signal.shape, np.float32)
    signal += np.float32(effects.black_level)
    signal.clip(0, 1, out=signal)
    if effects.gamma != 1:
        signal **= np.float32(1 / effects.gamma)
    return np.asarray(cv2.convertScaleAbs(signal, alpha=255), np.uint8)


def apply_effects(image: Pixels, effects: Effects, stamp: int) -> Pixels:
    """Put a finished picture through a sensor. Its noise depends on the stamp alone."""
    return capture(image * np.float32(1 / 255), effects, np.random.default_rng(stamp % SEEDS))


def read_effects(path: Path) -> Effects:
    """Read an effects.yaml."""
    content = read_yaml(path)
    if str(content.pop("format", FORMAT)) not in READABLE:
        raise IpdError(f"{path} is not in format {' or '.join(READABLE)}, which this release reads.")
    if not content:
        raise IpdError(f"{path} names no effect. It has lines such as `blur: 1.5`.")
    return parse(Effects, content, path)


def format_effects(effects: Effects) -> str:
    """The text of an effects.yaml."""
    return "".join(f"{name}: {value}\n" for name, value in {"format": FORMAT, **effects.model_dump()}.items())
