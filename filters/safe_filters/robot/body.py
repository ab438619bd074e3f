"""Reading a live PyBullet body. Nothing here steps or changes the simulation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safe_filters.arrays import Floats, Records, positive
from safe_filters.bullet import pybullet
from safe_filters.robot.tables import ENGINE, HELD, JOINT, PART

FINGER_SHARE = 0.02
MOST_SUBSTEPS = 2000


class Link(NamedTuple):
    """A link at the reference pose. `center` and `orientation` place its inertial frame in the world."""

    name: str
    joint_name: str
    parent: int
    frame: int
    origin: Floats
    center: Floats
    orientation: tuple[float, ...]
    mass: float
    principal_inertia: tuple[float, ...]


class Body(NamedTuple):
    """`links` ends with the base, so that PyBullet's indices, -1 included, work on it."""

    links: list[Link]
    movable: list[int]  # PyBullet's indices of the joints in the state
    joints: Records
    parts: Records
    limits: Floats  # shape (n, 2); infinite for a joint that has none
    top_speeds: Floats

    def link_index(self, link: int | str) -> int:
        names = [entry.name for entry in self.links]
        if link in names:
            return names.index(link) if link != names[-1] else -1
        if isinstance(link, str) or not -1 <= link < len(names) - 1:
            raise ValueError(f"unknown link {link!r}; choose from -1 to {len(names) - 2}, {', '.join(names)}")
        return int(link)

    def joint_slot(self, joint: int | str) -> int:
        """Return the place in the state of a joint given by PyBullet's index or name."""
        for slot, index in enumerate(self.movable):
            if joint in (index, self.links[index].joint_name):
                return slot
        choices = ", ".join(f"{index} ({self.links[index].joint_name})" for index in self.movable)
        raise ValueError(f"{joint!r} is not a movable joint; choose from {choices}")

    def joint_names(self, chosen: ArrayLike) -> str:
        """List the joints at which `chosen` is true, for messages."""
        return ", ".join(self.links[self.movable[slot]].joint_name for slot in np.flatnonzero(chosen))

    def held_fingers(self) -> NDArray[np.bool_]:
        """Which joints are held, and carry only a small share of the moving mass."""
        carried = np.zeros(len(self.joints))
        for part in self.parts:
            carried[self.carriers(part["frame"])] += part["mass"]
        return (self.joints["mode"] == HELD) & (carried < FINGER_SHARE * self.parts["mass"].sum())

    def carriers(self, frame: int) -> list[int]:
        """Return the joints between a frame and the base."""
        return [frame - 1, *self.carriers(self.joints[frame - 1]["parent"])] if frame else []


def rotation(quaternion: tuple[float, ...]) -> Floats:
    return np.reshape(pybullet.getMatrixFromQuaternion(quaternion), (3, 3))


def require_body(body: int, client: int) -> None:
    if not pybullet.isConnected(client):
        raise ValueError(f"no PyBullet simulation has the client id {client}")
    bodies = [pybullet.getBodyUniqueId(i, client) for i in range(pybullet.getNumBodies(client))]
    if body not in bodies:
        raise ValueError(f"simulation {client} has no body {body!r}; it has {bodies}")


def _refresh(client: int) -> None:
    """Let getJointInfo see what changeDynamics did. That empties the cache of user data, so fill it again."""
    pybullet.syncBodyInfo(client)
    pybullet.syncUserData(physicsClientId=client)


def read_body(body: int, client: int) -> Body:
    require_body(body, client)
    if pybullet.getDynamicsInfo(body, -1, client)[0] != 0:
        raise ValueError(
            "the body's base is free: load it with useFixedBase=True, or describe it by Dynamics"
        )
    _refresh(client)
    center, orientation = pybullet.getBasePositionAndOrientation(body, client)
    name = pybullet.getBodyInfo(body, client)[0].decode()
    links = [Link(name, "", -1, 0, np.array(center), np.array(center), orientation, 0.0, (0.0, 0.0, 0.0))]
    movable, rows, limits, top_speeds = [], [], [], []
    for index in range(pybullet.getNumJoints(body, client)):
        info = pybullet.getJointInfo(body, index, client)
        joint_name, kind, parent = info[1].decode(), info[2], info[16]
        state = pybullet.getLinkState(body, index, computeForwardKinematics=True, physicsClientId=client)
        center, orientation = np.array(state[0]), state[1]
        origin = center - rotation(orientation) @ rotation(state[3]).T @ state[2]
        frame = links[parent].frame
        if kind in (pybullet.JOINT_REVOLUTE, pybullet.JOINT_PRISMATIC):
            axis = rotation(orientation) @ info[13]
            if abs(np.linalg.norm(axis) - 1) > 0.01:
                raise ValueError(
                    f"the axis of {joint_name} must have length 1, or PyBullet's dynamics are wrong"
                )
            row = np.zeros((), JOINT)
            row["parent"], row["sliding"] = frame, kind == pybullet.JOINT_PRISMATIC
            row["axis"], row["anchor"] = axis / np.linalg.norm(axis), origin
            row["rest"] = pybullet.getJointState(body, index, client)[0]
            row["damping"], row["effort"] = info[6], info[10]
            rows.append(row)
            movable.append(index)
            limits.append(info[8:10] if info[8] < info[9] else (-np.inf, np.inf))
            top_speeds.append(info[11])
            frame = len(rows)
        elif kind != pybullet.JOINT_FIXED:
            raise ValueError(f"{joint_name} is not a fixed, revolute, continuous or prismatic joint")
        mass, _, inertia = pybullet.getDynamicsInfo(body, index, client)[:3]
        link = Link(info[12].decode(), joint_name, parent, frame, origin, center, orientation, mass, inertia)
        links.insert(index, link)
    if not rows:
        raise ValueError("the body has no movable joint")
    parts = [(link.frame, link.mass, link.center, _inertia(link)) for link in links if link.frame]
    return Body(links, movable, np.array(rows), np.array(parts, PART), np.array(limits), np.array(top_speeds))


def _inertia(link: Link) -> Floats:
    axes = rotation(link.orientation)
    return axes * link.principal_inertia @ axes.T


def read_parameters(body: int, client: int) -> list[Any]:
    """Return what a user can change that alters the model, for comparing."""
    require_body(body, client)
    _refresh(client)
    links = range(pybullet.getNumJoints(body, client))
    return [
        pybullet.getPhysicsEngineParameters(client),
        [
            (pybullet.getDynamicsInfo(body, link, client)[:3:2], pybullet.getJointInfo(body, link, client))
            for link in links
        ],
    ]


def read_engine(
    settings: dict[str, Any], control_period: float | None, position_gain: float, link_damping: float
) -> Records:
    step, inner_steps = settings["fixedTimeStep"], max(settings["numSubSteps"], 1)
    steps = 1.0 if control_period is None else positive(control_period, "control_period") / step
    if abs(steps - round(steps)) > 0.01 * min(steps, 10):
        raise ValueError(
            f"control_period {control_period} is not a multiple of the physics step, {step:.6g} s"
        )
    if steps * inner_steps > MOST_SUBSTEPS:
        raise ValueError(f"control_period {control_period} is too long: over {MOST_SUBSTEPS} physics steps")
    engine = np.zeros(1, ENGINE)
    engine["substeps"], engine["dt"] = round(steps) * inner_steps, step / inner_steps
    engine["iterations"] = settings["numSolverIterations"]
    engine["gravity"] = [settings[f"gravityAcceleration{axis}"] for axis in "XYZ"]
    engine["position_gain"], engine["link_damping"] = position_gain, link_damping
    return engine
