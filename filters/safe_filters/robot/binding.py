"""Constraints applied to one robot: the tables of bounds, rates and pairs that the kernels read."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from safe_filters import constraints as kinds
from safe_filters.arrays import Records
from safe_filters.model import Constraint
from safe_filters.pickling import WritableArrays
from safe_filters.robot.actuation import each
from safe_filters.robot.hulls import Hull, tabulate
from safe_filters.robot.measuring import measure
from safe_filters.robot.obstacles import Obstacles
from safe_filters.robot.probe import random_poses
from safe_filters.robot.tables import BOUND, CORNER, HELD, PAIR, RATE, TORQUE, Path, Scene, new_path

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

# The filter's extra margins.
DISTANCE_BUFFER = 0.004  # m
ANGLE_BUFFER = 0.005  # rad
RATE_BUFFER = 0.01  # of a speed or power limit


def position_buffer(joint: Records, span: float) -> float:
    return min(DISTANCE_BUFFER if joint["sliding"] else ANGLE_BUFFER, span / 50)


class Binding(WritableArrays):
    def __init__(self, robot: "Robot", constraints: Sequence[Constraint]):
        self.robot, self.body, self.probe = robot, robot.body, robot.probe
        self.names = kinds.names_of(constraints)
        self.functions: list[tuple[int, kinds.Margin]] = []
        self._obstacles = Obstacles(robot)
        self._bounds: list[tuple] = []
        self._rates: list[tuple] = []
        self._pairs: list[tuple] = []
        self._hulls: list[tuple[int, Hull]] = []
        self._link_shapes: dict[int, list[int]] = {}
        for constraint in constraints:
            self._add(constraint, self.names.index(constraint.name))
        self.scene = Scene(
            np.array(self._bounds, BOUND),
            np.array(self._rates, RATE),
            np.array(self._pairs, PAIR),
            *tabulate(self._hulls, len(self.body.joints) + 1),
            np.zeros(5, CORNER),
        )
        if any(isinstance(constraint, kinds.SelfCollision) for constraint in constraints):
            self._drop_inseparable_pairs()

    def new_path(self, samples: int, plan_size: int) -> Path:
        return new_path(samples, len(self.body.joints), plan_size, self._obstacles.frames, len(self._hulls))

    def update(self, path: Path) -> None:
        """Put the base and the obstacles where they are now."""
        self._obstacles.update(path.poses)

    def _add(self, constraint: Constraint, name: int) -> None:
        match constraint:
            case kinds.JointLimits():
                self._add_joint_limits(constraint, name)
            case kinds.SpeedLimit():
                self._add_speed_limits(constraint, name)
            case kinds.ToolSpeedLimit(limit=limit, link=chosen):
                link = self.body.links[-2 if chosen is None else self.body.link_index(chosen)]
                self._rates.append((name, link.frame, limit, RATE_BUFFER * limit, link.origin))
            case kinds.PowerLimit(limit=limit):
                if self.body.joints["mode"].max() != TORQUE:
                    raise ValueError("PowerLimit needs torque control; with motors, bound the speeds")
                self._rates.append((name, -1, limit, RATE_BUFFER * limit, (0, 0, 0)))
            case kinds.KeepOut() | kinds.KeepInside() | kinds.AvoidBodies():
                ours, theirs = (
                    self._moving_shapes(constraint.links),
                    self._shapes(self._obstacles.add(constraint)),
                )
                self._pairs += [(name, a, b, DISTANCE_BUFFER) for b in theirs for a in ours]
            case kinds.SelfCollision():
                self._add_self_collision(constraint, name)
            case kinds.Margin():
                self.functions.append((name, constraint))
            case _:
                raise ValueError(f"{type(constraint).__name__} has no margin on a Robot's state")

    def _slots(self, joints: kinds.Selection) -> list[int]:
        return self.robot.driven if joints is None else [self.body.joint_slot(joint) for joint in joints]

    def _add_joint_limits(self, limits: kinds.JointLimits, name: int) -> None:
        slots = self._slots(limits.joints)
        lows, highs = self.body.limits[slots].T
        lows = lows if limits.low is None else each(limits.low, "the joint limits' low", len(slots))
        highs = highs if limits.high is None else each(limits.high, "the joint limits' high", len(slots))
        if (lows >= highs).any():
            raise ValueError(f"the joint limits' low {lows} must be below their high {highs}")
        for slot, low, high in zip(slots, lows, highs, strict=True):
            if np.isfinite([low, high]).any():
                buffer = position_buffer(self.body.joints[slot], high - low)
                self._bounds.append((name, slot, low, high, buffer, 0.0))

    def _add_speed_limits(self, limit: kinds.SpeedLimit, name: int) -> None:
        slots = self._slots(limit.joints)
        speeds = self.body.top_speeds[slots] if limit.limit is None else limit.limit
        for slot, speed in zip(slots, each(speeds, "the speed limit", len(slots)), strict=True):
            if speed <= 0:
                raise ValueError(f"SpeedLimit needs a positive limit for every joint, got {speeds}")
            self._bounds.append((name, len(self.body.joints) + slot, -speed, speed, RATE_BUFFER * speed, 0.0))

    def _shapes(self, hulls: Sequence[tuple[int, Hull]]) -> list[int]:
        self._hulls += hulls
        return list(range(len(self._hulls) - len(hulls), len(self._hulls)))

    def _shapes_of(self, link: int) -> list[int]:
        if link not in self._link_shapes:
            frame = self.body.links[link].frame
            self._link_shapes[link] = self._shapes([(frame, hull) for hull in self.robot.hulls[link]])
        return self._link_shapes[link]

    def _movers(self, link: int) -> set[int]:
        return {
            j for j in self.body.carriers(self.body.links[link].frame) if self.body.joints[j]["mode"] != HELD
        }

    def _moving_shapes(self, links: kinds.Selection) -> list[int]:
        every = [link for link in range(len(self.body.links) - 1) if self._movers(link)]
        chosen = every if links is None else [self.body.link_index(link) for link in links]
        shapes = [shape for link in chosen for shape in self._shapes_of(link)]
        if not shapes:
            raise ValueError(f"links {chosen} have no collision shape to keep clear")
        return shapes

    def _add_self_collision(self, constraint: kinds.SelfCollision, name: int) -> None:
        ignored = [{self.body.link_index(a), self.body.link_index(b)} for a, b in constraint.ignore]
        for first, second in itertools.combinations(range(-1, len(self.body.links) - 1), 2):
            if {first, second} not in ignored and len(self._movers(first) ^ self._movers(second)) > 1:
                shapes = itertools.product(self._shapes_of(second), self._shapes_of(first))
                self._pairs += [(name, a, b, DISTANCE_BUFFER) for a, b in shapes]

    def _drop_inseparable_pairs(self) -> None:
        """Links that overlap by design, such as those of a compact wrist, are in contact in most poses."""
        pairs, states = self.scene.pairs.copy(), np.tile(random_poses(self.body, 50), 2)
        pairs["name"] = range(len(pairs))
        alone = self.scene._replace(bounds=self.scene.bounds[:0], rates=self.scene.rates[:0], pairs=pairs)
        margins = np.empty((len(states), len(pairs)))
        measure(self.body.joints, alone, self.new_path(1, 0), states, states, margins)
        inseparable = ((margins < 0).mean(axis=0) > 0.9) & (self.scene.shapes["on_robot"][pairs["b"]] == 1)
        self.scene = self.scene._replace(pairs=self.scene.pairs[~inseparable])
