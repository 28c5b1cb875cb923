"""What a lens and a sensor do to the light that reaches them."""

from dataclasses import dataclass

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Pixels


@dataclass(frozen=True)
class Sensor:
    """Camera effects, in the order in which they act. Levels are shares of full scale."""

    exposure: float = 1.0
    vignetting: float = 0.0
    """The light lost in the corners."""
    blur: float = 0.0
    """A Gaussian's sigma, in pixels."""
    shot_noise: float = 0.0
    """Sigma at full scale; it falls with the root of the signal."""
    read_noise: float = 0.0
    black_level: float = 0.0
    gamma: float = 1.0

    def capture(self, radiance: Floats, rng: np.random.Generator) -> Pixels:
        """An 8-bit picture of (H, W) or (H, W, 3) linear radiance."""
        signal: Array = radiance.astype(np.float32) * np.float32(self.exposure)
        if self.vignetting:
            y, x = (np.linspace(-1, 1, n, dtype=np.float32) ** 2 for n in signal.shape[:2])
            kept = 1 - np.float32(self.vignetting / 2) * (y[:, None] + x)
            signal *= kept if signal.ndim == 2 else kept[..., None]
        if self.blur:
            signal = cv2.GaussianBlur(signal, (0, 0), self.blur)
        if self.shot_noise or self.read_noise:
            sigma = np.sqrt(signal * np.float32(self.shot_noise**2) + np.float32(self.read_noise**2))
            signal += sigma * rng.standard_normal(signal.shape, np.float32)
        level = np.clip(signal + np.float32(self.black_level), 0, 1) ** np.float32(1 / self.gamma)
        return (level * 255 + 0.5).astype(np.uint8)
