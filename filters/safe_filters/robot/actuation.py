"""How an env's actions become the commands of a body's joints."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Floats, finite
from safe_filters.constraints import Selection
from safe_filters.robot.body import Body
from safe_filters.robot.tables import PASSIVE, POSITION, TORQUE, VELOCITY

MODES = {"torque": TORQUE, "velocity": VELOCITY, "position": POSITION}
TOP_SPEED = 100.0  # PyBullet's cap on every joint's speed
FARTHEST_TARGET = 1000.0  # for the position command of a joint that has no limits


def each(value: ArrayLike, name: str, count: int) -> Floats:
    """Return one number, or one for each joint, as shape (count,)."""
    return finite(np.full(count, value) if np.ndim(value) == 0 else value, name, (count,))


def actuate(
    body: Body,
    control: str,
    joints: Selection,
    passive: Selection,
    effort: ArrayLike | None,
    scale: ArrayLike | None,
    offset: ArrayLike,
    delta: bool,
    action_space: Any,
) -> tuple[list[int], Floats, Floats]:
    """Fill in the body's joint table. Return each action's joint, and the action's limits."""
    mode = MODES.get(str(control).lower())
    if mode is None:
        raise ValueError(f"unknown control {control!r}; choose from {', '.join(MODES)}")
    if delta and (mode == TORQUE or scale is None):
        raise ValueError("delta=True needs velocity or position control, and the scale of a step")
    if action_space is not None and scale is None:
        raise ValueError(
            "with action_space, give scale: the command per unit of action (1 if it is unscaled)"
        )
    free = [body.joint_slot(joint) for joint in passive or ()]
    others = [slot for slot in range(len(body.movable)) if slot not in free]
    driven = others if joints is None else [body.joint_slot(joint) for joint in joints]
    if not driven or len({*driven, *free}) < len(driven) + len(free):
        raise ValueError("joints needs at least one joint, and none may be listed twice or also be passive")

    table, count = body.joints, len(driven)
    table["mode"][free] = PASSIVE
    table["mode"][driven], table["slot"][driven], table["delta"][driven] = mode, range(count), delta
    table["gain"][driven] = 1.0 if scale is None else each(scale, "scale", count)
    table["offset"][driven] = each(offset, "offset", count)
    if effort is not None:
        table["effort"][driven] = each(effort, "effort", count)
    if not table["gain"][driven].all():
        raise ValueError(f"scale must not be zero, got {scale!r}")
    weak = (table["mode"] == mode) & (table["effort"] <= 0)
    if weak.any() and (mode != TORQUE or scale is None):
        raise ValueError(f"the effort limit of {body.joint_names(weak)} is not positive: pass effort")

    if action_space is not None:
        low, high = (finite(end, "action_space", (count,)) for end in (action_space.low, action_space.high))
    elif scale is not None:
        low, high = -np.ones(count), np.ones(count)
    elif mode == POSITION:
        low, high = body.limits[driven].clip(-FARTHEST_TARGET, FARTHEST_TARGET).T.copy()
    else:
        speeds = np.where(body.top_speeds > 0, body.top_speeds, TOP_SPEED)
        high = (table["effort"] if mode == TORQUE else speeds)[driven]
        low = -high
    return driven, low, high
