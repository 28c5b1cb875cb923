"""Input past these limits is refused before any work is done on it."""

from ros2_ipd.errors import IpdError

MAX_PIXELS = 2**26  # 8192 x 8192
MAX_BOXES = 5_000  # on one side of a frame
MAX_TRIANGLES = 20_000_000
MAX_MESH_BYTES = 2**31
MAX_FACTOR = 16
MAX_SAMPLES = 2**30  # in one bundle: 4096 x 2560 pixels of 100


def check_grid(width: int, height: int, factor: int) -> None:
    """Refuse an image or a bundle that is empty or too large."""
    if factor not in range(1, MAX_FACTOR + 1) or isinstance(factor, float):
        raise IpdError(f"The factor is {factor}, and must be a whole number from 1 to {MAX_FACTOR}.")
    if not 0 < width * height <= min(MAX_PIXELS, MAX_SAMPLES // factor**2):
        raise IpdError(
            f"{width}x{height} pixels of {factor**2} samples is outside the limits: "
            f"{MAX_PIXELS:,} pixels and {MAX_SAMPLES:,} samples."
        )
