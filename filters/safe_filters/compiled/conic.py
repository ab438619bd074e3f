"""Any cone program, by Clarabel."""

from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from safe_filters.arrays import Floats
from safe_filters.compiled.answer import FAILED, INFEASIBLE, UNBOUNDED, Outcome, Solution
from safe_filters.compiled.program import Cones, Program

TOLERANCE = 1e-7
VERDICTS = {
    "PrimalInfeasible": INFEASIBLE,
    "AlmostPrimalInfeasible": INFEASIBLE,
    "DualInfeasible": UNBOUNDED,
    "AlmostDualInfeasible": UNBOUNDED,
}


class ConicSolver:
    """Solves a `Program` as it stands, with each cone's rows scaled to unit size."""

    def __init__(self, program: Program) -> None:
        self._program = program
        size, sizes = program.size, program.cones.sizes
        # Numbering the stored values from one lets SciPy find each block's values in CSC order.
        numbers = sparse.csr_array(
            (np.arange(1, len(program.columns) + 1), program.columns, program.starts),
            shape=(len(program.starts) - 1, size + 1),
        )
        self._quadratic = sparse.triu(numbers[:size, :size], format="csc")
        self._linear = numbers[size + 1 :, :size].tocsc()
        self._last_column = numbers[:, [size]].toarray().ravel()
        self._cone_of_row = np.repeat(np.arange(len(sizes)), sizes)

    def __call__(self, theta: Floats) -> Solution:
        program, size = self._program, self._program.size
        terms = program.weights * theta[program.sources]
        values = np.bincount(program.targets + 1, terms, minlength=len(program.columns) + 1)
        if np.isnan(values).any():
            raise ValueError("infinite Parameters cancel in a constraint, which leaves its bound undefined")
        last = values[self._last_column]
        slope, offset, constants = last[:size], last[size], last[size + 1 :]
        if (constants == -np.inf).any():
            return INFEASIBLE

        # A far bound shrinks its row, for Clarabel's tolerances are relative to the largest bound.
        row_of, coefficients = self._linear.indices, values[self._linear.data]
        largest = np.full(len(constants), 1e-300)
        np.maximum.at(largest, self._cone_of_row, 1e-3 * np.abs(constants))
        np.maximum.at(largest, self._cone_of_row[row_of], np.abs(coefficients))
        row_scale = largest[self._cone_of_row]
        bounds = np.divide(constants, row_scale, out=np.ones(len(constants)), where=constants < np.inf)
        rows = _filled(self._linear, -coefficients / row_scale[row_of])
        curvature = values[self._quadratic.data]
        natural = max(np.abs(curvature).max(initial=0), np.abs(slope).max()) or 1.0
        # Where the first, exacting attempt stalls, Clarabel's usual settings often get through.
        for scale, aim in ((natural, 1e-10), (1.0, 1e-8)):
            objective = _filled(self._quadratic, curvature / scale), slope / scale
            result = clarabel.DefaultSolver(
                *objective, rows, bounds, _cones(program.cones), _settings(aim)
            ).solve()
            if str(result.status) in VERDICTS:
                return VERDICTS[str(result.status)]
            if str(result.status) in ("Solved", "AlmostSolved") and _is_feasible(result, rows, bounds):
                point = np.append(result.x[: program.free], 0.0)
                return Outcome.SOLVED, point, float(result.obj_val * scale + offset)
        return FAILED


def _is_feasible(result: Any, rows: sparse.csc_array, bounds: Floats) -> bool:
    """Clarabel's slack is inside the cones, so the residual of Az + s = b bounds the violation."""
    products = rows.data * np.repeat(result.x, np.diff(rows.indptr))
    residual = np.bincount(rows.indices, products, len(bounds)) - bounds + result.s
    span = 1 + np.abs(bounds) + np.bincount(rows.indices, np.abs(products), len(bounds))
    return bool((np.abs(residual) <= TOLERANCE * span).all())


def _filled(pattern: sparse.csc_array, values: Floats) -> sparse.csc_array:
    return sparse.csc_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)


def _cones(cones: Cones) -> list[Any]:
    return [
        clarabel.ZeroConeT(cones.zero),
        clarabel.NonnegativeConeT(cones.nonneg),
        *map(clarabel.SecondOrderConeT, cones.second_order),
        *map(clarabel.PSDTriangleConeT, cones.semidefinite),
        *[clarabel.ExponentialConeT()] * cones.exponential,
        *(
            clarabel.PowerConeT(exponents[0]) if len(exponents) == 2 else clarabel.GenPowerConeT(exponents, 1)
            for exponents in cones.power
        ),
    ]


def _settings(aim: float) -> Any:
    """Call an answer almost solved only if it is as good as the check that follows."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = aim
    settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = settings.reduced_tol_feas = TOLERANCE
    return settings
