"""How much margin a path must keep, and the cut that asks for it.

The floor rises along the path, so that the part of a checked path that is left one step later passes again with
room for error. Shortfalls and cuts are in units of the margin's buffer.
"""

import math

from safe_filters.arrays import Floats
from safe_filters.compiling import entry_point, kernel
from safe_filters.cuts import Cuts, add_cut
from safe_filters.robot.tables import Path, Tree

FIRST_FLOOR = 0.4  # buffers at the start of a path; 1 at its end
EXTRA = 0.5  # buffers that a cut asks for beyond the floor
RECOVERY = 2.0  # buffers that a path must regain of a negative margin
NEAR = 3.0  # buffers above the floor within which a passing pair gets a cut too

# The shortfall, the smallest margin, and the index of that margin's name.
Verdict = tuple[float, float, int]


@entry_point
def floor(buffer: float, progress: float, now: float, climb: float) -> float:
    """Return the least acceptable margin at `progress` along a path, from 0 to 1, before model error.

    A margin that is `now` below the floor must not fall, and must regain `climb` buffers by the end.
    """
    usual = buffer * (FIRST_FLOOR + (1 - FIRST_FLOOR) * progress)
    return min(usual, now + buffer * (climb * progress - 5e-3 * (1 - progress) - 5e-4))


@entry_point
def exposure(tree: Tree, time: float) -> float:
    """Return for how much of `time` a speed error moves the robot: its own period, and the next that undoes it."""
    return min(time, 2 * tree.engine[0].dt * tree.engine[0].substeps)


@entry_point
def allowed(excess: float, progress: float) -> float:
    """Return how far a cut lets a margin fall. One that fails must clear its floor, and some more."""
    spare = excess - EXTRA * max(progress, 0.05)
    return spare if excess < 0 else max(spare, 0.0)


@kernel
def cut(cuts: Cuts, path: Path, plan: Floats, buffer: float, excess: float, progress: float) -> None:
    """Add the gradient as a cut."""
    for c in range(len(plan)):
        path.gradient[c] /= buffer
    add_cut(cuts, path.gradient, allowed(excess, progress), plan)


@kernel
def merge(verdict: Verdict, excess: float, margin: float, name: int) -> Verdict:
    shortfall = max(verdict[0], -excess) if excess == excess else math.inf
    return (shortfall, margin, name) if name >= 0 and margin < verdict[1] else (shortfall, *verdict[1:])
