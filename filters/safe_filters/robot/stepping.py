"""What `stepSimulation` does while actions are held, and how that depends on the actions.

The derivatives only guide the QP, so they may be rough: they leave out how M and the bias change, and treat
motors as never saturated.
"""

from safe_filters.arrays import Floats
from safe_filters.robot.mechanics import equations, invert_mass, place
from safe_filters.robot.tables import (
    BIAS,
    COMMAND,
    HELD,
    IMPULSE,
    POSITION,
    TARGET,
    TORQUE,
    VELOCITY,
    Path,
    Tree,
    Work,
)
from safe_filters.robot.vectors import entry_point, kernel

IDEAL_MOTORS = 0.0  # as a mass scale: motors that reach their targets at once
RESIDUAL = 1e-7  # PyBullet's solver stops at this squared change of velocity


@kernel
def _coast(tree: Tree, path: Path, k: int, column: int, work: Work, mass_scale: float) -> None:
    """Update the velocities of sample k for the applied torques and the bias."""
    joints, count, dt = tree.joints, len(tree.joints), tree.engine[0].dt
    equations(tree, path.states[k - 1], path.poses[k - 1], work, mass_scale)
    invert_mass(joints, work)
    for j in range(count):
        joint = joints[j]
        torque = (work.vectors[COMMAND, j] if joint.mode == TORQUE else 0.0) - work.vectors[BIAS, j]
        for i in range(count):
            response = dt * work.inverse[i, j]
            path.states[k, count + i] += response * torque
            if joint.mode == TORQUE:
                path.slopes[k, count + i, column + joint.slot] += response * joint.gain
            if joint.damping and joint.mode < VELOCITY and (k > 1):
                for c in range(path.slopes.shape[2]):
                    path.slopes[k, count + i, c] -= (
                        response * joint.damping * path.slopes[k - 1, count + j, c]
                    )


@kernel
def _aim_motors(tree: Tree, path: Path, k: int, first: int, column: int, work: Work) -> None:
    """Set each motor's target velocity. `first` is the sample at which the held action began."""
    count, stiffness = len(tree.joints), tree.engine[0].position_gain / tree.engine[0].dt
    for j in range(count):
        joint = tree.joints[j]
        if joint.mode < VELOCITY:
            continue
        commanded, servo = (j, 1.0) if joint.mode == POSITION else (count + j, 0.0)
        factor = stiffness if joint.mode == POSITION else 1.0
        command = work.vectors[COMMAND, j] + joint.delta * path.states[first, commanded]
        work.vectors[TARGET, j] = factor * (command - servo * path.states[k - 1, j])
        for c in range(path.slopes.shape[2]):
            slope = joint.delta * path.slopes[first, commanded, c] - servo * path.slopes[k - 1, j, c]
            path.slopes[k, count + j, c] = factor * (slope + joint.gain * (c == column + joint.slot))


@kernel
def _drive_motors(tree: Tree, state: Floats, work: Work) -> None:
    """Find the motors' impulses within their limits as PyBullet does, by projected Gauss-Seidel sweeps."""
    joints, count, impulses = tree.joints, len(tree.joints), work.vectors[IMPULSE]
    for j in range(count):
        impulses[j] = 0.0
    for sweep in range(tree.engine[0].iterations):
        residual = 0.0
        for turn in range(count):
            j = turn if sweep % 2 else count - 1 - turn
            if joints[j].mode < VELOCITY:
                continue
            limit = joints[j].effort * tree.engine[0].dt
            wanted = impulses[j] + (work.vectors[TARGET, j] - state[count + j]) / work.inverse[j, j]
            change = min(max(wanted, -limit), limit) - impulses[j]
            impulses[j] += change
            for i in range(count):
                state[count + i] += work.inverse[j, i] * change
            residual = max(residual, (change * work.inverse[j, j]) ** 2)
        if residual <= RESIDUAL:
            break


@entry_point
def roll_out(tree: Tree, path: Path, work: Work, plan: Floats, periods: int, mass_scale: float) -> None:
    """From the path's first state, hold each of `periods` actions, with a sample at each physics step."""
    joints, count, engine = tree.joints, len(tree.joints), tree.engine[0]
    width, motors = 0, False
    for j in range(count):
        width += joints[j].mode >= TORQUE
        motors |= joints[j].mode >= VELOCITY
    place(joints, path.states[0], path.poses[0])
    for period in range(periods):
        first, column = period * engine.substeps, period * width
        for j in range(count):
            if joints[j].mode >= TORQUE:
                work.vectors[COMMAND, j] = joints[j].offset + joints[j].gain * plan[column + joints[j].slot]
        for k in range(first + 1, first + engine.substeps + 1):
            state = path.states[k]
            for j in range(count):
                state[count + j] = 0.0 if joints[j].mode == HELD else path.states[k - 1, count + j]
                for c in range(path.slopes.shape[2]):
                    path.slopes[k, count + j, c] = path.slopes[k - 1, count + j, c]
            if mass_scale != IDEAL_MOTORS:
                _coast(tree, path, k, column, work, mass_scale)
            if motors:
                _aim_motors(tree, path, k, first, column, work)
                if mass_scale != IDEAL_MOTORS:
                    _drive_motors(tree, state, work)
            for j in range(count):
                if mass_scale == IDEAL_MOTORS and joints[j].mode >= VELOCITY:
                    state[count + j] = work.vectors[TARGET, j]
                state[j] = path.states[k - 1, j] + engine.dt * state[count + j]
                for c in range(path.slopes.shape[2]):
                    path.slopes[k, j, c] = path.slopes[k - 1, j, c] + engine.dt * path.slopes[k, count + j, c]
            path.times[k] = k * engine.dt
            place(joints, state, path.poses[k])
