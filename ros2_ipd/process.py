"""Settings of the whole interpreter, for this package's own programs. They save a quarter of a short run."""

import atexit
import gc
import os
import sys

YOUNG_COLLECTIONS_TO_A_FULL_ONE = 40  # more than the imports cause, whose objects are no garbage


def spare_overheads() -> None:
    """Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and its idle threads spin
    gc.set_threshold(*gc.get_threshold()[:2], YOUNG_COLLECTIONS_TO_A_FULL_ONE)
    atexit.register(_leave_objects_to_the_system)


def _leave_objects_to_the_system() -> None:
    """Or the libraries' 200,000 objects are taken apart one by one."""
    if "triton" not in sys.modules:  # which would print a page about leaks
        gc.freeze()
