"""The errors that users are meant to read."""


class IpdError(Exception):
    """Bad input. The message names the input, what is wrong with it, and what to do."""


class FrameError(IpdError):
    """One frame cannot be scored. A stream counts it under `reason` and carries on."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return FrameError, (self.reason, str(self))


def describe_error(error: IpdError | OSError) -> str:
    """One line for the user."""
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return str(error)
