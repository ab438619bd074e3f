"""The backup controller's actions: each keeps the stopping point q + tau v still, by Newton's method."""

from safe_filters.arrays import Floats
from safe_filters.compiling import entry_point, kernel
from safe_filters.robot.braking import CAUTION, Brakes, braking_time
from safe_filters.robot.mechanics import equations, place
from safe_filters.robot.stepping import roll_out
from safe_filters.robot.tables import TORQUE, Path, Tree, Work

FIRST_ITERATIONS = 3  # later periods start from the action before, and need one


@kernel
def _newton_system(tree: Tree, path: Path, tau: float, system: Floats) -> None:
    """Fill [slopes | miss] of the stopping point's move over the path's one period."""
    count, end = len(tree.joints), tree.engine[0].substeps
    for j in range(count):
        if tree.joints[j].mode >= TORQUE:
            row = system[tree.joints[j].slot]
            for c in range(len(system)):
                row[c] = path.slopes[end, j, c] + tau * path.slopes[end, count + j, c]
            row[-1] = path.states[end, j] - path.states[0, j]
            row[-1] += tau * (path.states[end, count + j] - path.states[0, count + j])


@kernel
def _eliminate(system: Floats) -> None:
    """Make the system diagonal. Its slopes are close to a scaled inverse mass matrix, so need no pivoting."""
    for pivot in range(len(system)):
        for row in range(len(system)):
            factor = (row != pivot) * system[row, pivot] / system[pivot, pivot]
            for c in range(system.shape[1]):
                system[row, c] -= factor * system[pivot, c]


@entry_point
def complete_plan(
    tree: Tree,
    brakes: Brakes,
    path: Path,
    work: Work,
    system: Floats,
    limits: Floats,
    plan: Floats,
    given: int,
    ideal: bool,
) -> None:
    """Choose the actions of `plan`, shape (horizon, m), after the first `given`, from the path's first state.

    `path` holds one period. `system`, shape (m, m + 1), is scratch, and `limits` has the rows low and high.
    """
    for period in range(len(plan)):
        action, iterations, tau = plan[period], 0, 0.0
        if period >= given:
            iterations = FIRST_ITERATIONS if period == given else 1
            for c in range(len(action)):
                action[c] = (limits[0, c] + limits[1, c]) / 2 if period == given else plan[period - 1, c]
            place(tree.joints, path.states[0], path.poses[0])
            equations(tree, path.states[0], path.poses[0], work)
            tau = (
                brakes.shortest
                + (braking_time(tree, brakes, path.states[0], work) - brakes.shortest) / CAUTION
            )
        for iteration in range(iterations + 1):
            roll_out(tree, path, work, action, 1, ideal)
            if iteration < iterations:
                _newton_system(tree, path, tau, system)
                _eliminate(system)
                for c in range(len(action)):
                    wanted = action[c] - system[c, -1] / system[c, c]
                    if wanted == wanted:
                        action[c] = min(max(wanted, limits[0, c]), limits[1, c])
        for j in range(path.states.shape[1]):
            path.states[0, j] = path.states[tree.engine[0].substeps, j]
