"""The quadrotor of assets/quadrotor.urdf: what one PyBullet step does to it, and how to fly it.

The state is position, quaternion (x, y, z, w), velocity and angular velocity, all in the world's frame.
An action a in [-1, 1] asks a rotor for HOVER * (1 + THRUST_SPAN * a) newtons.
"""

import math

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiling import cached

Vector = tuple[float, float, float]

PERIOD = 1 / 80  # s
GRAVITY, MASS, INERTIA, YAW_INERTIA = 9.81, 1.5, 0.05, 0.08
ARM = 0.11  # m along x and y to the rotors, which are at (+, +), (-, +), (-, -) and (+, -)
TWIST = 0.02  # m: a rotor's torque about its axis for each newton
HOVER, THRUST_SPAN = MASS * GRAVITY / 4, 0.8
DRAG, SPIN_DRAG = 0.1, 2.0
REST = (0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, *[0.0] * 6)

TURN_GAIN, SPIN_GAIN = 45.0, 8.0  # 1/s^2 and 1/s
BRAKE_GAIN, CLIMB_GAIN, HARDEST_BRAKING = 2.6, 8.0, 4.0  # 1/s, 1/s and m/s^2


@cached
def wrench(action: Floats) -> tuple[float, float, float, float]:
    """Return the total thrust, and the torque in the body's frame."""
    a, b, c, d, unit = action[0], action[1], action[2], action[3], HOVER * THRUST_SPAN
    thrust = 4 * HOVER + unit * (a + b + c + d)
    return thrust, unit * ARM * (a + b - c - d), unit * ARM * (b + c - a - d), unit * TWIST * (a - b + c - d)


@cached
def axes(state: Floats | tuple[float, ...]) -> tuple[Vector, Vector, Vector]:
    """Return the body's forward, left and up directions."""
    x, y, z, w = state[3], state[4], state[5], state[6]
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
    )


@cached
def along(axis: Vector, vector: Vector) -> float:
    return axis[0] * vector[0] + axis[1] * vector[1] + axis[2] * vector[2]


@cached
def step(state: Floats, action: Floats, push: Floats, mass_scale: float) -> Floats:
    """PyBullet's step: velocities first, then the pose from the new velocities."""
    forward, left, up = axes(state)
    velocity, spin = (state[7], state[8], state[9]), (state[10], state[11], state[12])
    thrust, roll, pitch, yaw = wrench(action)
    coupling, lightness = (YAW_INERTIA / INERTIA - 1) * along(up, spin), 1 / mass_scale
    roll = roll * lightness * (1 / INERTIA) - coupling * along(left, spin)
    pitch = pitch * lightness * (1 / INERTIA) + coupling * along(forward, spin)
    yaw *= lightness * (1 / YAW_INERTIA)
    drag = DRAG * (1 + math.sqrt(along(velocity, velocity)))
    spin_drag = SPIN_DRAG * (1 + math.sqrt(along(spin, spin)))
    after = np.empty(13)
    for axis in range(3):
        acceleration = (thrust * up[axis] + push[axis]) * lightness * (1 / MASS) - GRAVITY * (axis == 2)
        after[7 + axis] = velocity[axis] + PERIOD * (acceleration - drag * velocity[axis])
        after[axis] = state[axis] + PERIOD * after[7 + axis]
        turning = roll * forward[axis] + pitch * left[axis] + yaw * up[axis]
        after[10 + axis] = spin[axis] + PERIOD * (turning - spin_drag * spin[axis])

    # The turn is small enough for two terms of its sine's and cosine's series.
    p, q, r = PERIOD / 2 * after[10], PERIOD / 2 * after[11], PERIOD / 2 * after[12]
    square = p * p + q * q + r * r
    sine, cosine = 1 - square * (1 / 6), 1 - square / 2 + square * square * (1 / 24)
    x, y, z, w = state[3], state[4], state[5], state[6]
    after[3] = cosine * x + sine * (p * w + q * z - r * y)
    after[4] = cosine * y + sine * (q * w + r * x - p * z)
    after[5] = cosine * z + sine * (r * w + p * y - q * x)
    after[6] = cosine * w - sine * (p * x + q * y + r * z)
    return after


@cached
def tilt(state: Floats) -> float:
    """Return the angle between the body's up and the world's (rad)."""
    return 2 * math.asin(min(math.sqrt(state[3] ** 2 + state[4] ** 2), 1.0))


@cached
def fly(state: Floats, x: float, y: float, z: float) -> Floats:
    """Return the action that turns and drives the body towards the acceleration (x, y, z), before clipping."""
    forward, left, up = axes(state)
    spin, size = (state[10], state[11], state[12]), math.sqrt(x * x + y * y + GRAVITY**2)
    wanted = x / size, y / size, GRAVITY / size
    unit = 4 * HOVER * THRUST_SPAN
    roll = INERTIA / (unit * ARM) * (-TURN_GAIN * along(left, wanted) - SPIN_GAIN * along(forward, spin))
    pitch = INERTIA / (unit * ARM) * (TURN_GAIN * along(forward, wanted) - SPIN_GAIN * along(left, spin))
    lift = min(max(((1 + z / GRAVITY) / max(up[2], 0.5) - 1) / THRUST_SPAN, -0.7), 0.7)
    return np.array([lift + roll - pitch, lift + roll + pitch, lift - roll + pitch, lift - roll - pitch])


@cached
def brake(state: Floats, parameters: Floats) -> Floats:
    """The backup controller: come to a hover, wherever that is."""
    gain = BRAKE_GAIN / max(1.0, BRAKE_GAIN * math.sqrt(state[7] ** 2 + state[8] ** 2) / HARDEST_BRAKING)
    return fly(state, -gain * state[7], -gain * state[8], -CLIMB_GAIN * state[9])


@cached
def travel(state: Floats, parameters: Floats) -> Floats:
    """Bound each coordinate's further motion under `brake`. The tests check it on sampled states."""
    forward, left, up = axes(state)
    velocity, spin = (state[7], state[8], state[9]), (state[10], state[11], state[12])
    rocking = math.sqrt(along(forward, spin) ** 2 + along(left, spin) ** 2)
    unrest = math.sqrt(along(velocity, velocity)) + 3.0 * tilt(state) + 0.25 * rocking
    bound = np.full(13, np.inf)
    if unrest < 2.5:
        turning = abs(along(up, spin))
        for axis in range(3):
            bound[axis], bound[7 + axis], bound[10 + axis] = (
                0.6 * unrest,
                1.6 * unrest,
                6 * unrest + 1.1 * turning,
            )
        # Turning about the vertical moves x and y of the quaternion only as far as the body is tilted.
        bound[3] = bound[4] = 0.4 * unrest
        bound[5] = bound[6] = 0.4 * unrest + 0.3 * turning
    return bound
