"""What `stepSimulation` does while actions are held, and how that depends on the actions.

The derivatives only guide the QP, so they may be rough: they leave out how M and the bias change.
"""

import math
from typing import Any

from safe_filters.arrays import Floats
from safe_filters.compiling import entry_point, kernel
from safe_filters.robot.mechanics import equations, invert_mass, place
from safe_filters.robot.tables import (
    BIAS,
    COMMAND,
    HELD,
    IMPULSE,
    INERTIA,
    POSITION,
    TARGET,
    TORQUE,
    VELOCITY,
    Path,
    Tree,
    Work,
)

RESIDUAL = 1e-7**0.5  # PyBullet's solver stops at this change of velocity
LARGEST_TURN = 0.25  # rad in one period of held torque; beyond it the torque that is needed changes too much


@kernel
def _has_motor(joint: Any) -> bool:
    """Held joints have motors too. Beside driven ones they slow the solver, which changes where it ends."""
    return joint.mode >= VELOCITY or joint.mode == HELD


@kernel
def _largest_impulse(joint: Any, dt: float) -> float:
    return math.inf if joint.mode == HELD else joint.effort * dt


@kernel
def _update_equations(tree: Tree, path: Path, k: int, work: Work, motors: bool) -> None:
    """Set the equations at sample k. Once a torque has flung a joint, they stay linear, for useful slopes."""
    joints, count, engine = tree.joints, len(tree.joints), tree.engine[0]
    flung = False
    for j in range(count):
        if joints[j].mode == TORQUE and not joints[j].sliding:
            flung |= abs(path.states[k, count + j]) * engine.dt * engine.substeps > 2 * LARGEST_TURN
    if flung and k:
        for j in range(count):
            work.vectors[BIAS, j] += joints[j].damping * (
                path.states[k, count + j] - path.states[k - 1, count + j]
            )
    else:
        equations(tree, path.states[k], path.poses[k], work)
    if motors or not (flung and k):  # solving for motors spoils the inverse
        invert_mass(joints, work, not motors)


@kernel
def _coast(tree: Tree, path: Path, k: int, column: int, work: Work) -> None:
    """Update the velocities of sample k for the applied torques and the bias."""
    joints, count, dt = tree.joints, len(tree.joints), tree.engine[0].dt
    slopes, before = path.slopes[k], path.slopes[k - 1]
    for j in range(count):
        joint = joints[j]
        torque = (work.vectors[COMMAND, j] if joint.mode == TORQUE else 0.0) - work.vectors[BIAS, j]
        for i in range(count):
            response = dt * work.inverse[i, j]
            path.states[k, count + i] += response * torque
            if joint.mode == TORQUE:
                slopes[count + i, column + joint.slot] += response * joint.gain
            if joint.damping and k > 1:
                for c in range(slopes.shape[1]):
                    slopes[count + i, c] -= response * joint.damping * before[count + j, c]


@kernel
def _aim_motors(tree: Tree, path: Path, k: int, first: int, column: int, work: Work) -> None:
    """Set each motor's target velocity, and put its slopes where those of the position will go.

    `first` is the sample at which the held action began.
    """
    count, stiffness = len(tree.joints), tree.engine[0].position_gain / tree.engine[0].dt
    for j in range(count):
        joint = tree.joints[j]
        if joint.mode < VELOCITY:
            work.vectors[TARGET, j] = 0.0
            for c in range(path.slopes.shape[2]):
                path.slopes[k, j, c] = 0.0
            continue
        commanded, servo = (j, 1.0) if joint.mode == POSITION else (count + j, 0.0)
        factor = stiffness if joint.mode == POSITION else 1.0
        command = work.vectors[COMMAND, j] + joint.delta * path.states[first, commanded]
        work.vectors[TARGET, j] = factor * (command - servo * path.states[k - 1, j])
        for c in range(path.slopes.shape[2]):
            slope = joint.delta * path.slopes[first, commanded, c] - servo * path.slopes[k - 1, j, c]
            path.slopes[k, j, c] = factor * (slope + joint.gain * (c == column + joint.slot))


@kernel
def _follow_targets(tree: Tree, slopes: Floats, work: Work) -> None:
    """Give each unsaturated motor its target's slopes, and the other joints their reaction. Spoils M^-1."""
    joints, count, mobility = tree.joints, len(tree.joints), work.inverse
    for j in range(count):
        saturated = abs(work.vectors[IMPULSE, j]) >= _largest_impulse(joints[j], tree.engine[0].dt)
        if saturated or not _has_motor(joints[j]):
            continue
        for i in range(count):
            if i != j and mobility[i, j]:
                reaction = mobility[i, j] / mobility[j, j]
                for c in range(slopes.shape[1]):
                    slopes[count + i, c] += reaction * (slopes[j, c] - slopes[count + j, c])
                for c in range(j + 1, count):
                    mobility[i, c] -= reaction * mobility[j, c]
        for c in range(slopes.shape[1]):
            slopes[count + j, c] = slopes[j, c]
        for c in range(count):
            mobility[j, c] = 0.0


@kernel
def _drive_motors(tree: Tree, state: Floats, work: Work) -> None:
    """Find the motors' impulses within their limits as PyBullet does, by projected Gauss-Seidel sweeps."""
    joints, count, impulses, engine = tree.joints, len(tree.joints), work.vectors[IMPULSE], tree.engine[0]
    inertias = work.vectors[INERTIA]
    for j in range(count):
        impulses[j], inertias[j] = 0.0, 1 / work.inverse[j, j]
    for sweep in range(engine.iterations):
        residual = 0.0
        for turn in range(count):
            j = joints[turn if sweep % 2 else count - 1 - turn].visited
            if not _has_motor(joints[j]):
                continue
            limit = _largest_impulse(joints[j], engine.dt)
            wanted = impulses[j] + (work.vectors[TARGET, j] - state[count + j]) * inertias[j]
            impulse = min(max(wanted, -limit), limit)
            change, impulses[j] = impulse - impulses[j], impulse
            for i in range(count):
                state[count + i] += work.inverse[j, i] * change
            residual = max(residual, abs(change) * work.inverse[j, j])
        if residual <= RESIDUAL:
            break


@kernel
def _note_loads(tree: Tree, path: Path, k: int, work: Work) -> None:
    """Keep each held joint's largest load, M a + bias, over the physics steps up to sample k."""
    count, rate = len(tree.joints), 1 / tree.engine[0].dt
    for j in range(count):
        if tree.joints[j].mode != HELD:
            continue
        load = work.vectors[BIAS, j]
        for i in range(count, 2 * count):
            load += rate * work.mass[j, i - count] * (path.states[k, i] - path.states[k - 1, i])
        if abs(load) > abs(path.loads[j, -1]):
            path.loads[j, -1] = load
            for c in range(path.slopes.shape[2]):
                slope = 0.0
                for i in range(count, 2 * count):
                    slope += work.mass[j, i - count] * (path.slopes[k, i, c] - path.slopes[k - 1, i, c])
                path.loads[j, c] = rate * slope


@entry_point
def roll_out(tree: Tree, path: Path, work: Work, plan: Floats, periods: int, ideal: bool) -> None:
    """From the path's first state, hold each of `periods` actions, with a sample at each physics step.

    `ideal` motors have no effort limit, and reach their targets at once.
    """
    joints, count, engine = tree.joints, len(tree.joints), tree.engine[0]
    width, motors = 0, engine.solves_motors > 0
    for j in range(count):
        width = max(width, joints[j].slot + 1)
        path.loads[j, -1] = 0.0
    place(joints, path.states[0], path.poses[0])
    for period in range(periods):
        first, column = period * engine.substeps, period * width
        for j in range(count):
            if joints[j].mode >= TORQUE:
                work.vectors[COMMAND, j] = joints[j].offset + joints[j].gain * plan[column + joints[j].slot]
        for k in range(first + 1, first + engine.substeps + 1):
            state = path.states[k]
            for j in range(count):
                locked = joints[j].mode == HELD and (ideal or not motors)
                state[count + j] = 0.0 if locked else path.states[k - 1, count + j]
                for c in range(path.slopes.shape[2]):
                    path.slopes[k, count + j, c] = path.slopes[k - 1, count + j, c]
            if not ideal:
                _update_equations(tree, path, k - 1, work, motors)
                _coast(tree, path, k, column, work)
            if motors:
                _aim_motors(tree, path, k, first, column, work)
                if not ideal:
                    _drive_motors(tree, state, work)
                    _follow_targets(tree, path.slopes[k], work)
            if not ideal:
                _note_loads(tree, path, k, work)
            for j in range(count):
                if ideal and joints[j].mode >= VELOCITY:
                    state[count + j] = work.vectors[TARGET, j]
                    for c in range(path.slopes.shape[2]):
                        path.slopes[k, count + j, c] = path.slopes[k, j, c]
                state[j] = path.states[k - 1, j] + engine.dt * state[count + j]
                for c in range(path.slopes.shape[2]):
                    path.slopes[k, j, c] = path.slopes[k - 1, j, c] + engine.dt * path.slopes[k, count + j, c]
            path.times[k] = k * engine.dt
            place(joints, state, path.poses[k])
