"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class IpdError(Exception):
    """Bad input. The message names the input, what is wrong with it, and what to do."""


class FrameError(IpdError):
    """One frame cannot be scored. A stream counts it under `reason` and carries on.

    It is `mendable` if it lies in an image or label file, which a user can edit, unlike a message.
    """

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason, self.mendable = reason, False

    def __reduce__(self) -> tuple[type, tuple[str, str], dict[str, object]]:
        return FrameError, (self.reason, str(self)), vars(self)


@contextmanager
def in_a_file() -> Iterator[None]:
    """Marks the faults of a function that reads an image or label file as mendable."""
    try:
        yield
    except FrameError as error:
        error.mendable = True
        raise


def describe_error(error: IpdError | OSError) -> str:
    """One line for the user."""
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return str(error)
