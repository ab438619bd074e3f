"""The order in which PyBullet's solver visits a body's motors.

Its Gauss-Seidel sweeps often end unconverged, and then the joint speeds depend on the order. PyBullet keeps
every body's joint limits and motors in one list, and sorts it by body with a quicksort that is not stable.
"""

from safe_filters.bullet import pybullet

Row = tuple[int, int | None]  # a body, and a motor's place among its movable joints


def motor_order(body: int, client: int) -> list[int]:
    rows: list[Row] = []
    for other in sorted(pybullet.getBodyUniqueId(i, client) for i in range(pybullet.getNumBodies(client))):
        infos = [pybullet.getJointInfo(other, j, client) for j in range(pybullet.getNumJoints(other, client))]
        movable = [info for info in infos if info[2] in (pybullet.JOINT_REVOLUTE, pybullet.JOINT_PRISMATIC)]
        rows += [(other, None) for info in movable if info[8] <= info[9]]
        rows += [(other, slot) for slot in range(len(movable))]
    for index in range(pybullet.getNumConstraints(client)):
        rows.append(
            (pybullet.getConstraintInfo(pybullet.getConstraintUniqueId(index, client), client)[0], None)
        )
    _quicksort(rows, 0, len(rows) - 1)
    return [slot for owner, slot in rows if owner == body and slot is not None]


def _quicksort(rows: list[Row], first: int, last: int) -> None:
    """Hoare's scheme with the middle row as pivot, which shuffles equal rows just as PyBullet's does."""
    if first >= last:
        return
    left, right, pivot = first, last, rows[(first + last) // 2][0]
    while left <= right:
        while rows[left][0] < pivot:
            left += 1
        while rows[right][0] > pivot:
            right -= 1
        if left <= right:
            rows[left], rows[right] = rows[right], rows[left]
            left, right = left + 1, right - 1
    _quicksort(rows, first, right)
    _quicksort(rows, left, last)
