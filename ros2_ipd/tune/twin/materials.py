"""Materials, from the pixels: the law of reflectance, each rock's albedo, and the roughness of ground and rocks."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Pixels
from ros2_ipd.scoring.pixels import grey
from ros2_ipd.settings.twin import Fit
from ros2_ipd.simulators import albedo_of
from ros2_ipd.tune.twin.sensor import metered
from ros2_ipd.tune.twin.studio import PATCH, Setup, Side, Studio, Values, is_better, least_between

LAWS: list[Values] = [
    {"lunar_reflectance": 0.0, "hapke": 0.0},
    {"lunar_reflectance": 0.5, "hapke": 0.0},
    {"lunar_reflectance": 1.0, "hapke": 0.0},
    {"lunar_reflectance": 0.0, "hapke": 1.0},
]
NOISELESS = {"shot_noise": 0.0, "read_noise": 0.0}
DARK = 3.0  # grey levels added before a ratio is taken
ALBEDO_ROUNDS = 3
LEAST_STEP = 0.1  # of an albedo's logarithm: a rock that differs less keeps its own,
ROCK_SCATTER = 1.5  # as does one that differs by less than this over the root of its lit pixels
ROUGHNESS_TRIALS = 6
ROUGHNESS_TOLERANCE = 0.12  # of the logarithm of the grain's contrast
GRAIN_SIGMA = 1.0  # pixels of the working size
SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32) / np.sqrt(6, dtype=np.float32)  # it keeps white noise's power
WHITE_IN_BAND = np.sqrt(0.45 / (4 * np.pi))  # of white noise, what lies between Gaussians of one sigma and two
LEAST_GRAIN = 0.1  # grey levels


def fit_reflectance(studio: Studio, fit: Fit, _before: Values) -> Values:
    laws = [{name: value for name, value in law.items() if name in studio.ranges} for law in LAWS]
    if not any(laws):
        return {}
    found = [studio.correlations(metered(studio, fit.changed(**law))) for law in laws]
    best = int(np.argmax([each.mean() for each in found]))
    return laws[best] if is_better(found[best], studio.correlations(metered(studio, fit))) else {}


def fit_albedos(studio: Studio, fit: Fit, _before: Values) -> Values:
    """Each rock against the ground around it, so that uneven light is not taken for albedo."""
    if "rock_albedo" not in studio.ranges:
        return {}
    fit, gamma = fit.changed(**NOISELESS), studio.given(fit, "gamma")
    on_rocks = studio.cells([255 * mask.astype(np.uint8) for mask in rock_masks(studio, fit)], "sim_boxes") / 255
    inside = np.zeros((PATCH, PATCH))
    inside[PATCH // 4 : -PATCH // 4, PATCH // 4 : -PATCH // 4] = 1
    on_own, on_ground = on_rocks * inside.ravel() + 1e-6, 1 - on_rocks + 1e-6
    areas = np.concatenate(
        [np.prod(setup.sim_boxes[:, 2:] - setup.sim_boxes[:, :2], axis=1) for setup in studio.setups]
    )
    pixels = areas * on_own.sum(axis=1) / inside.sum()
    sightings = defaultdict(list)
    for number, rock in enumerate(np.concatenate([setup.ids for setup in studio.setups]).tolist()):
        sightings[albedo_of(rock)].append(number)

    def contrasts(pictures: Sequence[Pixels], side: Side) -> Floats:
        cells = studio.cells(pictures, side) + DARK
        return np.asarray(gamma * np.log(np.average(cells, 1, on_own) / np.average(cells, 1, on_ground)))

    wanted = contrasts(studio.photographs, "real_boxes")
    logs = dict.fromkeys(sightings, 0.0)
    for _ in range(ALBEDO_ROUNDS):
        steps = wanted - contrasts(
            studio.pictures(fit.changed(**_albedos(studio, logs, sightings, pixels))), "sim_boxes"
        )
        logs = {name: logs[name] + np.average(steps[rows], weights=pixels[rows]) for name, rows in sightings.items()}
    return _albedos(studio, logs, sightings, pixels)


def fit_roughness(studio: Studio, fit: Fit, _before: Values) -> Values:
    """By the contrast of the fine grain, less the sensor's noise. No bump will lie where a real one does."""
    found: Values = {}
    names = [name for name in ("ground_roughness", "rock_roughness") if name in studio.ranges]
    if not names or "rock_albedo" not in studio.ranges:
        return found
    rocks = rock_masks(studio, fit.changed(**NOISELESS))
    for name in names:
        masks = [
            _eroded(mask if name == "rock_roughness" else ~mask, _grain_sigma(setup)) & setup.around
            for mask, setup in zip(rocks, studio.setups, strict=True)
        ]
        if any(mask.any() for mask in masks):
            found |= _roughness(studio, fit, name, masks)
    return found


def rock_masks(studio: Studio, fit: Fit) -> list[Array]:
    """The pixels that change with the rocks' albedo."""
    dark, bright = (studio.pictures(fit.changed(rock_albedo=albedo)) for albedo in studio.ranges["rock_albedo"])
    return [grey(one) > 2 * grey(other).astype(int) + 1 for one, other in zip(bright, dark, strict=True)]


def _albedos(studio: Studio, logs: Values, sightings: dict[str, list[int]], pixels: Floats) -> Values:
    """A factor for all rocks, seen or not, and one for each that stands out from it."""
    common = float(np.median(list(logs.values())))
    found = {"rock_albedo": common} if abs(common) > LEAST_STEP else {}
    for name, rows in sightings.items():
        own = logs[name] - found.get("rock_albedo", 0)
        if name in studio.ranges and abs(own) > LEAST_STEP + ROCK_SCATTER / np.sqrt(pixels[rows].sum()):
            found[name] = own
    return {name: float(np.exp(log).round(3).clip(*studio.ranges[name])) for name, log in found.items()}


def _roughness(studio: Studio, fit: Fit, name: str, masks: Sequence[Array]) -> Values:
    wanted = _grain(studio, studio.photographs, masks)

    def misfit(values: Values) -> float:
        return abs(float(np.log(_grain(studio, studio.pictures(fit.changed(**values)), masks) / wanted)))

    given = misfit({})
    if given < ROUGHNESS_TOLERANCE:
        return {}
    root, least = least_between(
        lambda at: misfit({name: at**2}), np.sqrt(studio.ranges[name]).tolist(), ROUGHNESS_TRIALS
    )
    return {name: round(root**2, 3)} if least < given - ROUGHNESS_TOLERANCE / 2 else {}


def _grain(studio: Studio, pictures: Sequence[Pixels], masks: Sequence[Array]) -> float:
    """The typical contrast in a band of a few pixels, as a share of the level."""
    bands, finest, levels = [], [], []
    for picture, mask, setup in zip(pictures, masks, studio.setups, strict=True):
        plane, sigma = grey(picture).astype(np.float32), _grain_sigma(setup)
        smooth = cv2.GaussianBlur(plane, (0, 0), sigma)
        bands.append((smooth - cv2.GaussianBlur(plane, (0, 0), 2 * sigma))[mask])
        finest.append(cv2.sepFilter2D(plane, -1, SECOND_DIFFERENCE, SECOND_DIFFERENCE)[mask] * WHITE_IN_BAND / sigma)
        levels.append(smooth[mask])
    band, noise = (np.abs(np.concatenate(each)).mean() for each in (bands, finest))
    return float(np.sqrt(max(band**2 - noise**2, 0) + LEAST_GRAIN**2) / (np.concatenate(levels).mean() + DARK))


def _grain_sigma(setup: Setup) -> float:
    return GRAIN_SIGMA * setup.scale / setup.photo.working_scale


def _eroded(mask: Array, sigma: float) -> Array:
    side = 2 * round(2 * sigma) + 1
    return np.asarray(cv2.erode(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0)
