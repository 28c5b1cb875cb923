"""What to tell a user whose stamps do not match."""

from ros2_ipd.stamps import SECOND


def describe_offset(real: str, sim: str, offset: int, tolerance: float) -> str:
    """Say that the simulated clock needs `offset` nanoseconds added to it."""
    seconds = f"{abs(offset) / SECOND:.3f}".rstrip("0").rstrip(".")
    return (
        f"{sim} runs {seconds} s {'behind' if offset > 0 else 'ahead of'} {real} and the tolerance is {tolerance:g} s. "
        f"If they show the same drive, pass --time-offset {'' if offset > 0 else '-'}{seconds}."
    )


def describe_unmatched(topic: str, stamp: int, image_stamp: int) -> str:
    """Say that boxes do not carry their images' stamps."""
    seen = f"{(stamp - image_stamp) / SECOND:+.3f} s from the images" if stamp else "zero"
    return f"The stamps on {topic} are {seen}. Give each message the header stamp of its image."
