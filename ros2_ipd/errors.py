"""The errors that users are meant to read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ros2_ipd.skips import Skip
from ros2_ipd.text import printable

FAILED = 2  # the exit status of every error; 1 is for a failed gate alone
TRACEBACKS = "ROS2_IPD_TRACEBACK"  # set this variable to see where an unforeseen error arose


class IpdError(Exception):
    """Bad input. The message names the input, what is wrong with it, and what to do."""


class FrameError(IpdError):
    """One frame cannot be scored. A stream counts it under `reason` and carries on.

    It is `mendable` if it lies in an image or label file, which a user can edit, unlike a message.
    """

    def __init__(self, reason: Skip, message: str) -> None:
        super().__init__(printable(message))
        self.reason, self.mendable = reason, False

    def __reduce__(self) -> tuple[type, tuple[Skip, str], dict[str, object]]:
        return FrameError, (self.reason, str(self)), vars(self)


@contextmanager
def in_a_file(unreadable: Skip) -> Iterator[None]:
    """Marks the faults of a function that reads an image or label file as mendable.

    A file that cannot be opened, such as a dangling link, counts under `unreadable`.
    """
    try:
        try:
            yield
        except OSError as error:
            raise FrameError(unreadable, describe_error(error)) from None
    except FrameError as error:
        error.mendable = True
        raise


def describe_error(error: Exception) -> str:
    """One line for the user."""
    if isinstance(error, IpdError):
        line = str(error)
    elif isinstance(error, OSError):
        line = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    elif isinstance(error, MemoryError):
        line = f"Out of memory. {error}".strip()
    elif os.environ.get(TRACEBACKS):
        raise error
    else:
        line = f"Stopped by {type(error).__name__}: {' '.join(str(error).split())} ({TRACEBACKS}=1 shows where.)"
    return printable(line)
