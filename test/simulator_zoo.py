"""Simulators that are right, in conditions that make them look wrong, and wrong ones with the check that tells."""

from dataclasses import replace

import numpy as np
from simulated_drives import HARD, Camera, driving, few_rocks, revisiting, scatter, stopping

BY_HAND = Camera(label_error=0.07)

PERFECT = {
    "exact labels": {},
    "people's label error": {"real": BY_HAND},
    "… with second labels": {"real": BY_HAND, "second_labels": 10},
    "a detector that flickers": {"real": Camera(flicker=0.12), "sim": Camera(flicker=0.12)},
    "rocks that stay in view": {"route": driving},
    "stops": {"route": stopping},
    "5 views in turn": {"route": revisiting(5)},
    "15 views in turn": {"route": revisiting(15)},
    "a shifted camera": {"sim": Camera(shift=24)},
    "every third frame labelled": {"real": Camera(labelled_every=3)},
    "half the rocks labelled": {"real": Camera(labelled_share=0.5)},
    "every fifth frame rendered": {"sim": Camera(taken_every=5)},
    "one to four rocks a frame": {"real": BY_HAND, "route": few_rocks},
    "all at once": {
        "real": Camera(label_error=0.07, labelled_share=0.8, flicker=0.08),
        "sim": Camera(shift=16, flicker=0.08, exposure=1.1),
        "route": stopping,
    },
}


def during(start, end, fault):
    return Camera(fault=lambda sight, rng: fault(sight, rng) if start <= sight.progress < end else sight)


def elsewhere(sight, rng):
    other = scatter(rng, len(sight.ease))
    return replace(other, errors=other.errors[:, 0])


def _with_phantoms(sight, rng):
    other = elsewhere(sight, rng)
    names = ("xyxy", "ease", "errors", "classes")
    return replace(sight, **{name: np.concatenate([getattr(sight, name), getattr(other, name)]) for name in names})


def misses_class(number):
    return Camera(fault=lambda sight, _: sight.missing(sight.classes == number))


def _frozen_from(progress):
    last = {}

    def fault(sight, rng):
        if sight.progress < progress:
            last[id(rng)] = sight
        return last[id(rng)]

    return Camera(fault=fault)


def _sim(**changes):
    return {"sim": Camera(**changes)}


WRONG = {
    "the lamp 150° off": ("look", _sim(azimuth=180)),
    "0.15 of the exposure": ("look", _sim(exposure=0.15)),
    "blurred": ("look", _sim(blur=2.0)),
    "heavy noise": ("look", _sim(noise=20)),
    "the hard rocks left out": ("coverage", _sim(fault=lambda sight, _: sight.only(sight.ease > HARD))),
    "dies early": ("coverage", {"sim": during(0.075, 1, lambda *_: None)}),
    "empty for half the drive": ("coverage", {"sim": during(0.525, 1, lambda sight, _: sight.only(slice(0)))}),
    "elsewhere for half the drive": ("coverage", {"sim": during(0.525, 1, elsewhere)}),
    "blind for the last 30 %": ("stretches", {"sim": during(0.7, 1, lambda sight, _: sight.missing(True))}),
    "30 false detections a frame": ("false_detections", _sim(false_detections=30)),
    "rare classes that cancel": ("classes", {"real": misses_class(2), "sim": misses_class(1)}),
    "blind for 3 % of the drive": ("stretches", {"sim": during(0.5, 0.53, lambda sight, _: sight.missing(True))}),
    "freezes for the last 15 %": ("coverage", {"sim": _frozen_from(0.85)}),
    "an outage of 15 %": ("coverage", {"sim": during(0.4, 0.55, lambda *_: None)}),
    "loses just the hard frames": ("coverage", _sim(fault=lambda s, _: s if np.mean(s.ease < HARD) < 0.15 else None)),
    "the small rocks left out": ("coverage", _sim(fault=lambda sight, _: sight.only(sight.sides.mean(axis=1) > 18))),
    "dark for a fifth of the drive": ("look", _sim(develop=lambda p, s: p * (0.2 if s.progress > 0.8 else 1))),
    "washed out by haze": ("look", _sim(develop=lambda picture, _: 80 + picture / 5)),
    "a negative": ("look", _sim(develop=lambda picture, _: 200 - picture)),
    "ground without clutter": ("false_detections", {"real": Camera(false_detections=3)}),
    "a whole class left out": ("coverage", _sim(fault=lambda sight, _: sight.only(sight.classes != 1))),
    "twice as many rocks": ("coverage", _sim(fault=_with_phantoms)),
    "few rocks, and elsewhere for 40 %": ("coverage", {"sim": during(0.6, 1, elsewhere), "route": few_rocks}),
    "few rocks, and dark for 40 %": (
        "look",
        _sim(develop=lambda picture, sight: picture * (0.3 if sight.progress > 0.6 else 1)) | {"route": few_rocks},
    ),
    "the left third black": ("look", _sim(develop=lambda picture, _: picture * (np.arange(320) > 105))),
    "too easy, and then too hard": (
        "stretches",
        _sim(fault=lambda sight, _: replace(sight, errors=sight.errors * 2 * sight.progress)),
    ),
    "every rock is easy": ("scores", _sim(fault=lambda sight, _: replace(sight, ease=sight.ease + 1))),
    "other rocks are the hard ones": ("rocks", _sim(fault=lambda s, rng: replace(s, ease=rng.permutation(s.ease)))),
    "too hard, hidden by label error": (
        "scores",
        {"real": BY_HAND, "sim": Camera(box_error=0.095), "second_labels": 10},
    ),
}
