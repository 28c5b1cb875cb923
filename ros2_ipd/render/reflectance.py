"""How much of the light a surface sends towards the camera: Lambert's law, Lommel and Seeliger's, or Hapke's."""

from __future__ import annotations

import math
from typing import NamedTuple

from ros2_ipd.compiled import compiled, inlined
from ros2_ipd.settings.rendering import Sun

LEAST_EMISSION = 0.15  # a cosine; at grazing views the laws for regolith would flare
LOMMEL_SEELIGER_GAIN = 1.2  # makes it about as bright as Lambert's law
AMBIENT_EVEN, AMBIENT_FACING = 0.4, 0.6  # the second share falls with the view's angle, so shapes show in shadow
STANDARD_INCIDENCE = math.cos(math.radians(30))  # seen from straight above; Hapke's law is as bright as Lambert's there
OFF_THE_POLE = 1e-6  # keeps sines and cosines from 0


class Regolith(NamedTuple):
    """Hapke's parameters."""

    w: float
    b: float
    c: float
    b0: float
    h: float
    tan_theta: float


class Light(NamedTuple):
    """A `Sun` as compiled code reads it."""

    distance: float
    ambient: float
    bounce: float
    lunar: float
    hapke: float
    hapke_gain: float
    regolith: Regolith

    @classmethod
    def of(cls, sun: Sun) -> Light:
        slope = math.tan(math.radians(sun.hapke_theta))
        regolith = Regolith(sun.hapke_w, sun.hapke_b, sun.hapke_c, sun.hapke_b0, sun.hapke_h, slope)
        gain = STANDARD_INCIDENCE / hapke(regolith, STANDARD_INCIDENCE, 1.0, STANDARD_INCIDENCE) if sun.hapke else 0.0
        return cls(sun.sun_distance, sun.ambient, sun.bounce, sun.lunar_reflectance, sun.hapke, gain, regolith)


@inlined
def direct(light: Light, incidence: float, emission: float, phase: float) -> float:
    """Of a white surface, by the cosines of the three angles."""
    simple = incidence * (1 - light.lunar + light.lunar * LOMMEL_SEELIGER_GAIN / (incidence + emission))
    if light.hapke == 0 or incidence == 0:
        return simple
    return simple + light.hapke * (light.hapke_gain * hapke(light.regolith, incidence, emission, phase) - simple)


@inlined
def ambient(light: Light, emission: float) -> float:
    return light.ambient * (AMBIENT_EVEN + AMBIENT_FACING * emission)


@inlined
def bounced(light: Light, normal_up: float, sun_up: float) -> float:
    """From level, lit ground, by how much of it a surface sees."""
    return light.bounce * max(sun_up, 0.0) * (1 - normal_up) / 2


@compiled
def hapke(regolith: Regolith, incidence: float, emission: float, phase: float) -> float:
    """The radiance factor: two Henyey-Greenstein lobes, shadow hiding, multiple scattering, and rough ground."""
    w, b, c, b0, h, tan_theta = regolith
    incidence, emission, shadowing = _on_rough_ground(tan_theta, incidence, emission, phase)
    backward, forward = 1 - 2 * b * phase + b * b, 1 + 2 * b * phase + b * b
    lobes = (1 - b * b) * ((1 + c) / (backward * math.sqrt(backward)) + (1 - c) / (forward * math.sqrt(forward))) / 2
    opposition = b0 / (1 + math.sqrt(max(1 - phase, 0.0) / max(1 + phase, OFF_THE_POLE)) / h)
    multiple = _chandrasekhar(w, incidence) * _chandrasekhar(w, emission) - 1
    return w / 4 * incidence / (incidence + emission) * (lobes * (1 + opposition) + multiple) * shadowing


@inlined
def _chandrasekhar(w: float, cosine: float) -> float:
    """Hapke's approximation of 2002 to the H function."""
    gamma = math.sqrt(1 - w)
    r0 = (1 - gamma) / (1 + gamma)
    return 1 / (1 - w * cosine * (r0 + (0.5 - r0 * cosine) * math.log(1 + 1 / cosine)))


@inlined
def _on_rough_ground(tan_theta: float, incidence: float, emission: float, phase: float) -> tuple[float, float, float]:
    """Hapke's correction of 1984: the effective cosines of incidence and emission, and the shadowing function."""
    if tan_theta == 0:
        return incidence, emission, 1.0
    # The formulas are symmetric in the steeper and the shallower of the two rays.
    steep, shallow = max(incidence, emission), max(min(incidence, emission), OFF_THE_POLE)
    steep_sine, steep_e1, steep_e2 = _facets(tan_theta, steep)
    shallow_sine, shallow_e1, shallow_e2 = _facets(tan_theta, shallow)
    cos_psi = min(max((phase - steep * shallow) / (steep_sine * shallow_sine), OFF_THE_POLE - 1), 1.0)
    half_sine_squared = (1 - cos_psi) / 2
    chi = 1 / math.sqrt(1 + math.pi * tan_theta**2)
    tilt = tan_theta / (2 - shallow_e1 - math.acos(cos_psi) / math.pi * steep_e1)
    steep_effective = chi * (steep + steep_sine * tilt * (cos_psi * shallow_e2 + half_sine_squared * steep_e2))
    shallow_effective = chi * (shallow + shallow_sine * tilt * (shallow_e2 - half_sine_squared * steep_e2))
    steep_eta = chi * (steep + steep_sine * tan_theta * steep_e2 / (2 - steep_e1))
    shallow_eta = chi * (shallow + shallow_sine * tan_theta * shallow_e2 / (2 - shallow_e1))
    overlap = math.exp(-2 * math.sqrt((1 - cos_psi) / (1 + cos_psi)))
    shadowing = incidence * chi / (steep_eta * shallow_eta * (1 - overlap + overlap * chi * steep / steep_eta))
    if incidence >= emission:
        return steep_effective, shallow_effective, shallow_effective * shadowing
    return shallow_effective, steep_effective, steep_effective * shadowing


@inlined
def _facets(tan_theta: float, cosine: float) -> tuple[float, float, float]:
    """A ray's sine, and Hapke's E1 and E2."""
    sine = math.sqrt(max(1 - cosine**2, OFF_THE_POLE))
    cotangents = cosine / (sine * tan_theta)
    return sine, math.exp(-2 / math.pi * cotangents), math.exp(-(cotangents**2) / math.pi)
