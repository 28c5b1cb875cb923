"""The report of fitting a twin, as text and as a page."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cv2

from ros2_ipd.arrays import Pixels
from ros2_ipd.report.templating import TEMPLATES
from ros2_ipd.run.ladder import Ladder, Rung, Standing
from ros2_ipd.sources.images import encode_image
from ros2_ipd.text import printable

HEADINGS = ("centres apart", "correlation", "brightness", "look", "IPD", "paired IPD", "pairs")
PICTURE_WIDTH = 720  # pixels
LINE = 110  # characters


class Illustration(NamedTuple):
    """JPEGs of one frame."""

    name: str
    real: bytes
    by_rung: list[bytes]


def thumbnail(image: Pixels) -> bytes:
    scale = min(1.0, PICTURE_WIDTH / image.shape[1])
    return encode_image(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), ".jpg")


def cells(standing: Standing) -> list[str]:
    """Under `HEADINGS`."""

    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    return [
        shown(standing.centres_apart, "{:.1f} px"),
        shown(standing.correlation, "{:.2f}"),
        shown(standing.stops, "{:+.2f} stops"),
        standing.look.status.value,
        shown(standing.ipd, "{:.3f}"),
        shown(standing.paired_ipd, "{:.3f}"),
        str(standing.pairs),
    ]


def in_words(rung: Rung) -> list[str]:
    sentences = [f"Changed: {_listed(rung.changed)}."] if rung.changed else []
    if rung.kept:
        sentences.append(f"Left as given, since the data shows nothing better: {', '.join(rung.kept)}.")
    return sentences


def ladder_text(ladder: Ladder) -> str:
    table = [["step", *HEADINGS], *([rung.step, *cells(rung.standing)] for rung in ladder.rungs)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [ladder.verdict_text, ""]
    for first, *figures in table:
        lines.append("  ".join(["", first.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))
    lines.append("")
    for rung in ladder.rungs[1:]:
        text = f"{rung.step:<{widths[0]}}  {' '.join(in_words(rung))}"
        lines += textwrap.wrap(text, LINE, initial_indent="  ", subsequent_indent=" " * (widths[0] + 4))
    lines += ["", *(f"Left: {sentence}" for sentence in ladder.left), *(f"Note: {note}" for note in ladder.notes)]
    return printable("\n".join([*lines, f"Detector: {ladder.settings.detector_name}"]))


def ladder_page(ladder: Ladder, illustrations: Sequence[Illustration]) -> str:
    words = {"headings": HEADINGS, "cells": cells, "in_words": in_words}
    return TEMPLATES.get_template("ladder.html").render(ladder=ladder, illustrations=illustrations, **words)


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}" for name, value in values.items()
    )
