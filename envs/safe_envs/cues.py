"""What agents are told of their surroundings in plan view. Points are complex numbers."""

import math

from safe_filters.compiling import cached

Three = tuple[complex, complex, complex]


@cached
def direction(way: complex) -> complex:
    return way / (abs(way) + 1e-9)


@cached
def nearness(way: complex, contact: float, fading: float) -> complex:
    """Return the direction to an obstacle, of length 1 at `contact` (m), and less by `fading` (1/m) beyond."""
    return direction(way) * math.exp(fading * (contact - abs(way)))


@cached
def nearest_first(places: Three, here: complex) -> Three:
    """Return the ways from here to three places."""
    a, b, c = places[0] - here, places[1] - here, places[2] - here
    a, b = (a, b) if abs(a) <= abs(b) else (b, a)
    b, c = (b, c) if abs(b) <= abs(c) else (c, b)
    return (a, b, c) if abs(a) <= abs(b) else (b, a, c)


@cached
def sidestep(way: complex, obstacles: Three, width: float, reach: float) -> complex:
    """Return a direction past the obstacles along `way`, longer the more they block it.

    An obstacle counts less when it is more than `width` to the side, or more than `reach` ahead (m).
    """
    ahead, total = direction(way), 0j
    for obstacle in obstacles:
        seen = obstacle * ahead.conjugate()
        if 0 < seen.real < abs(way):
            blocking = math.exp(-((seen.imag / width) ** 2) - seen.real / reach)
            total -= 1j * ahead * math.copysign(blocking, seen.imag)
    return total
