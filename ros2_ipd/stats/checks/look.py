"""Whether the paired rocks look alike. A wrong picture can lower the IPD, so it is judged by its pixels."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.stats.checks import NO_PAIRS, NOT_RECORDED, Case, Fault, Finding, Status, status_of
from ros2_ipd.stats.evidence import Evidence
from ros2_ipd.table import FRAME_DECIMALS, Flip, Look

LEAST_CORRELATION = 0.3
OPPOSITE = -0.1  # a correlation below this is of light from the other side
MOST_STOPS = 1.0
MOST_CONTRAST = 1.6  # stops: three times, or a third
MOST_BLUR = 1.7  # pixels of the detector's input
MOST_NOISE = 6.0  # grey levels that one side would need added, to be as noisy as the other
NOISE_RATIO = 1.2  # or this many times the quieter side's own, if that is more
WORTH_ADVICE = 0.4  # of a limit
PART, FEWEST_IN_PART = 0.1, 3  # a share and a number of views, which fail on their own if they are further out by:
FURTHER = 1.4
LARGE_PART = 0.25  # the same, where views with one or two rocks count too
FLIPPED = 0.4  # of the frames
MOST_TINT = 1.0  # stops of red over blue
MOST_SPOILT = 0.15  # of a view's rocks
MOST_TURN = 45  # degrees


class _Aspect(NamedTuple):
    """One way in which pictures differ."""

    values: Floats
    """By frame, and scaled so that -1 and 1 are the limits."""
    advice: Callable[[float], str]


def look(case: Case, loosened: float) -> Finding:
    """The figure is the largest difference, in multiples of its limit."""
    evidence = case.evidence
    if upside_down := _upside_down(evidence):
        return Finding(Status.FAIL, upside_down, advice=[upside_down], explains_all=True)
    if not len(evidence.pair_frame):
        return NO_PAIRS
    if not evidence.is_whole:
        return NOT_RECORDED
    looks = Look(*np.round([frame.look for frame in evidence.frames], FRAME_DECIMALS).T)
    limit = max(1.0, loosened)
    turns = np.array([_turn(frame.transform) for frame in evidence.frames]) / MOST_TURN
    turned = _Aspect(turns, lambda value: f"the simulated picture is turned by {abs(value) * MOST_TURN:.0f}°")
    aspects, faults = [*pixel_aspects(looks, evidence.weight), turned], {}
    differences = [_difference(aspect, evidence) for aspect in aspects]
    for number, (aspect, (size, _)) in enumerate(zip(aspects, differences, strict=True)):
        faults[f"aspect {number}"] = Fault(size / limit, size > limit)
        faults[f"extent {number}"] = Fault(min(size / limit, 1) + _excess(aspect, evidence, limit), size > limit)
    worst = max(differences)[0]
    shading = differences[0]  # light from another side changes the rest too, so it is the first to mend
    differences.sort(key=lambda each: (each is shading and each[0] > limit, each), reverse=True)
    advice = [sentence for size, sentence in differences if size > WORTH_ADVICE]
    text = " ".join(sentence for size, sentence in differences if size > limit) or _in_words(looks, evidence)
    return Finding(status_of(worst > limit), text, worst, limit, advice, faults=faults)


def _upside_down(evidence: Evidence) -> str:
    flips = [frame.look.flip for frame in evidence.frames if len(frame.sim)]
    for flip, what in ((Flip.IMAGE, "The simulated pictures are"), (Flip.ALL, "The simulated pictures and boxes are")):
        if flips.count(flip) > FLIPPED * len(flips):
            return f"{what} upside down. Pass --sim-flipped {flip.name.lower()}."
    return ""


def pixel_aspects(looks: Look, weights: Floats) -> list[_Aspect]:
    """The first is the shading."""
    real_noise, sim_noise = (_median(np.asarray(side), weights) for side in (looks.real_noise, looks.sim_noise))
    extra_variance = np.square(looks.sim_noise) - np.square(looks.real_noise)
    noise_limit = max(MOST_NOISE, NOISE_RATIO * min(real_noise, sim_noise))

    def shading(value: float) -> str:
        correlation = 1 - value * (1 - LEAST_CORRELATION)
        figure = f"their patches correlate with the real ones by {correlation:.2f}"
        if correlation < OPPOSITE:
            return f"simulated rocks are lit from the other side: {figure}"
        return f"simulated rocks are shaded otherwise: {figure}. Check the light's direction"

    def brightness(value: float) -> str:
        return f"simulated rocks are {abs(value) * MOST_STOPS:.1f} stops too {'bright' if value > 0 else 'dark'}"

    def contrast(value: float) -> str:
        return f"simulated rocks have {2 ** (value * MOST_CONTRAST):.2g} times the contrast of the real ones"

    def blur(value: float) -> str:
        how = "blurred" if value > 0 else "sharp"
        return f"simulated rocks are too {how}, by a sigma of about {abs(value) * MOST_BLUR:.1f} px in 640"

    def noise(value: float) -> str:
        how = "are too noisy" if value > 0 else "lack noise"
        return f"simulated pictures {how}, by a sigma of {abs(value) * noise_limit:.1f} grey levels"

    def tint(value: float) -> str:
        return f"simulated pictures are {abs(value) * MOST_TINT:.1f} stops too {'red' if value > 0 else 'blue'}"

    def spoilt(value: float) -> str:
        return f"{value * MOST_SPOILT:.0%} of the simulated rocks are over three stops too dark or too bright"

    return [
        _Aspect((1 - np.asarray(looks.correlation)) / (1 - LEAST_CORRELATION), shading),
        _Aspect(np.divide(looks.stops, MOST_STOPS), brightness),
        _Aspect(np.divide(looks.contrast, MOST_CONTRAST), contrast),
        _Aspect(np.divide(looks.blur, MOST_BLUR), blur),
        _Aspect(np.sign(extra_variance) * np.sqrt(np.abs(extra_variance)) / noise_limit, noise),
        _Aspect(np.divide(looks.tint, MOST_TINT), tint),
        _Aspect(np.divide(looks.spoilt, MOST_SPOILT), spoilt),
    ]


def _difference(aspect: _Aspect, evidence: Evidence) -> tuple[float, str]:
    """Of the typical view; or of the worst part of them, where that is further past its own limit."""
    known = np.isfinite(aspect.values)
    if not known.any():
        return 0.0, ""
    values, weights = aspect.values[known], evidence.weight[known]
    typical = _median(values, weights)
    size, sentence = abs(typical), aspect.advice(typical)
    # A frame's figure is the median of its rocks, and one or two do not make a steady one.
    steady = evidence.pairs_by_frame[known] >= FEWEST_IN_PART
    views = weights.sum()
    for sign in (-1, 1):
        for signed, least in ((np.where(steady, sign * values, 0), PART), (sign * values, LARGE_PART)):
            share = max(least, FEWEST_IN_PART / views)
            edge = _quantile(signed, weights, 1 - share) / FURTHER if share < 0.5 else 0
            if edge > 1 >= size:
                part = signed > FURTHER
                where = f"in {weights[part].sum() / views:.0%} of the views"
                size, sentence = edge, f"{where}, {aspect.advice(_median(values[part], weights[part]))}"
    for stream in evidence.streams:
        own = stream[known]
        if own.sum() >= FEWEST_IN_PART and abs(typical := _median(values[own], weights[own])) / FURTHER > 1 >= size:
            number = evidence.frames[stream.argmax()].stream
            size, sentence = abs(typical) / FURTHER, f"in stream {number}, {aspect.advice(typical)}"
    return size, as_sentence(sentence)


def _excess(aspect: _Aspect, evidence: Evidence, limit: float) -> float:
    """How far past the limit a view is, on average. It grows as a fault spreads."""
    known = np.isfinite(aspect.values)
    beyond = np.maximum(np.abs(aspect.values[known]) / limit - 1, 0)
    return float(np.average(beyond, weights=evidence.weight[known])) if known.any() else 0.0


def as_sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _in_words(looks: Look, evidence: Evidence) -> str:
    correlation, stops, _, blur, real_noise, sim_noise, *_ = (
        _median(np.asarray(each), evidence.weight) for each in looks
    )
    figures = [
        (correlation, f"correlation {correlation:.2f}"),
        (stops, f"brightness {stops:+.1f} stops"),
        (blur, f"blur {blur:+.1f} px"),
        (sim_noise, f"noise {real_noise:.1f} real and {sim_noise:.1f} simulated"),
    ]
    return f"The rocks look alike: {', '.join(words for value, words in figures if np.isfinite(value))}."


def _turn(transform: Floats | None) -> float:
    """In degrees, either way."""
    if transform is None:
        return np.nan
    (xx, xy, _), (yx, yy, _) = transform.round(FRAME_DECIMALS).tolist()
    return abs(math.degrees(math.atan2(xy - yx, xx + yy)))


def _median(values: Floats, weights: Floats) -> float:
    return _quantile(values, weights, 0.5)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    """Of the values that are known. NaN if none is."""
    known = np.isfinite(values)
    if not known.any():
        return np.nan
    order = values[known].argsort()
    reached = weights[known][order].cumsum() - weights[known][order] / 2
    return float(np.interp(share * weights[known].sum(), reached, values[known][order]))
