"""The best mixture of the policies found so far, and the direction in which a new one would improve it."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.optimize import nnls

from safe_control.appropo.oracle import Response
from safe_filters.arrays import Floats

Region = Callable[[cp.Expression], list[cp.Constraint]]
CAUTION = 2.0  # standard errors by which estimated returns must lie inside the set


class Mix(NamedTuple):
    shares: Floats  # (policies,)
    distance: float  # from the target set
    direction: Floats  # a policy helps exactly when direction . returns is above every member's


def best_mix(
    cache: Sequence[Response], region: Region, objective: Floats | None = None, within: float = 0.0
) -> Mix:
    """The mixture nearest to the region, or the one `within` a distance that is best for `objective`."""
    points = np.stack([_scenarios(response) for response in cache], axis=-1)
    rows = points.reshape(-1, len(cache))
    shares = cp.Variable(len(cache), nonneg=True)
    nearest, gap = cp.Variable(points.shape[:2]), cp.Variable(len(rows))
    link = rows @ shares + gap == cp.vec(nearest, order="C")
    constraints = [link, cp.sum(shares) == 1, *(c for k in range(len(points)) for c in region(nearest[k]))]
    if objective is None:
        problem = cp.Problem(cp.Minimize(cp.norm(gap)), constraints)
    else:
        gains = objective @ points.mean(axis=0)
        problem = cp.Problem(cp.Maximize(gains @ shares), [*constraints, cp.norm(gap) <= within])
    _solve(problem)
    direction = -np.reshape(link.dual_value, points.shape[:2]).sum(axis=0)
    return Mix(
        _fewest(rows, np.asarray(shares.value)),
        float(np.linalg.norm(np.asarray(gap.value))),
        direction if objective is None else direction + objective,
    )


def _scenarios(response: Response) -> Floats:
    """The returns, or for estimates each one's confidence bounds in turn: (scenarios, size)."""
    if response.errors is None:
        return response.returns[None]
    shifts = np.diag(CAUTION * response.errors)
    return response.returns + np.vstack([shifts, -shifts])


def _solve(problem: cp.Problem) -> None:
    if not problem.is_dcp():
        raise ValueError("the target set must be convex, by cvxpy's DCP rules")
    # An answer short of these tolerances still serves, as the final mixture is measured afresh.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    if problem.status in cp.settings.INF_OR_UNB:
        raise ValueError("the target set is empty: its constraints contradict each other")


def _fewest(rows: Floats, shares: Floats) -> Floats:
    """The same returns from at most one policy more than there are rows."""
    system = np.vstack([rows, np.ones(len(shares))])
    system /= np.abs(system).max(axis=1, keepdims=True).clip(min=1e-12)
    order = np.flatnonzero(shares > 1e-9)
    few = np.zeros(len(shares))
    few[order] = nnls(system[:, order], system[:, order] @ shares[order], maxiter=100 * len(order))[0]
    return few / few.sum()
