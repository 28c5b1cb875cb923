"""Names for the array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[Any]
Ints = NDArray[Any]
"""Floats and Ints speak to the reader only: NumPy's stubs lose the dtype in most arithmetic."""
Pixels = NDArray[np.uint8]
"""An 8-bit picture: (H, W) grey or (H, W, 3) in blue, green, red order."""
