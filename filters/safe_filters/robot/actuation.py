"""How an env's actions become the commands of a body's joints."""

from collections.abc import Sequence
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

# The joint that each entry of the action drives, or the joints that it drives alike.
Entries = Sequence[int | str | Sequence[int | str]] | None


def each(value: ArrayLike, name: str, count: int) -> Floats:
    """Return one number, or one for each joint, as shape (count,)."""
    return finite(np.full(count, value) if np.ndim(value) == 0 else value, name, (count,))


def actuate(
    body: Body,
    control: str,
    joints: Entries,
    passive: Selection,
    effort: ArrayLike | None,
    scale: ArrayLike | None,
    offset: ArrayLike,
    delta: bool,
    action_space: Any,
) -> tuple[list[int], Floats, Floats]:
    """Fill in the body's joint table. Return the driven joints in the action's order, and the action's limits."""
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
    groups = [[slot] for slot in others] if joints is None else [_group(body, entry) for entry in joints]
    driven, entries = [slot for group in groups for slot in group], [len(group) for group in groups]
    if mode == TORQUE and len(driven) > len(groups):
        raise ValueError("joints that share an entry of the action need velocity or position control")
    if not groups or not all(groups) or len({*driven, *free}) < len(driven) + len(free):
        raise ValueError("joints needs at least one joint, and none may be listed twice or also be passive")

    table, count = body.joints, len(groups)
    slots = np.repeat(range(count), entries)
    table["mode"][free] = PASSIVE
    table["mode"][driven], table["slot"][driven], table["delta"][driven] = mode, slots, delta
    table["gain"][driven] = 1.0 if scale is None else each(scale, "scale", count)[slots]
    table["offset"][driven] = each(offset, "offset", count)[slots]
    if effort is not None:
        table["effort"][driven] = each(effort, "effort", count)[slots]
    if not table["gain"][driven].all():
        raise ValueError(f"scale must not be zero, got {scale!r}")
    weak = (table["mode"] == mode) & (table["effort"] <= 0)
    if weak.any() and (mode != TORQUE or scale is None):
        raise ValueError(f"the effort limit of {body.joint_names(weak)} is not positive: pass effort")

    if action_space is not None:
        low, high = (finite(end, "action_space", (count,)) for end in (action_space.low, action_space.high))
    elif scale is not None:
        low, high = -np.ones(count), np.ones(count)
    else:
        tops = (
            table["effort"] if mode == TORQUE else np.where(body.top_speeds > 0, body.top_speeds, TOP_SPEED)
        )
        lows, highs = (
            body.limits.clip(-FARTHEST_TARGET, FARTHEST_TARGET).T if mode == POSITION else (-tops, tops)
        )
        low, high = (
            np.array([lows[group].max() for group in groups]),
            np.array([highs[group].min() for group in groups]),
        )
    return driven, low, high


def _group(body: Body, entry: int | str | Sequence[int | str]) -> list[int]:
    return [body.joint_slot(joint) for joint in np.array(entry, object).ravel()]
