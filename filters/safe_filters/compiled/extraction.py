"""Reads cvxpy's map from parameters to solver data. No other module touches cvxpy's internals."""

import warnings
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions import EvalParams
from scipy import sparse

from safe_filters.arrays import Floats, Ints
from safe_filters.compiled.program import Cones, Program, as_dense


def extract_program(problem: cp.Problem) -> Program:
    """Canonicalise `problem`, which needs no parameter values and is left as it was."""
    reduced: Any = cp.Problem(problem.objective, problem.constraints)
    try:
        # The caller has checked DPP. The chain's own check would refuse quad_form(u - u0, constant).
        chain = reduced._construct_chain(
            solver=cp.CLARABEL, ignore_dpp=True, canon_backend=cp.COO_CANON_BACKEND
        )
    except cp.SolverError as error:
        raise ValueError(f"the problem is neither a QP nor a cone program: {error}") from error
    reductions = [reduction for reduction in chain.reductions[:-1] if not isinstance(reduction, EvalParams)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*sparse CVXPY expression")  # cvxpy warns about its own reads
        for reduction in reductions:
            reduced, _ = reduction.apply(reduced)

    size, dims = reduced.x.size, reduced.cone_dims
    power = [[alpha, 1 - alpha] for alpha in dims.p3d] + dims.pnd
    cones = Cones(dims.zero, dims.nonneg, dims.soc, dims.psd, dims.exp, power)
    outputs = _variable_columns(problem, reductions, reduced)
    rows, columns, sources, weights = _terms(reduced)
    is_constant = sources == reduced.total_param_size
    sources = _parameter_positions(problem, reductions, reduced)[sources]

    hidden = np.ones(size + 1, dtype=bool)
    hidden[np.concatenate([size, *outputs.values()], axis=None)] = False
    is_definition = is_constant & (np.abs(weights) == 1) & (rows > size) & (rows <= size + cones.zero)
    definitions = _square_arguments(rows, columns, is_definition, hidden)
    weights[np.isin(rows, rows[definitions][weights[definitions] > 0])] *= -1

    new_column = np.argsort(
        np.r_[np.setdiff1d(np.arange(size), columns[definitions]), columns[definitions], size]
    )
    other_rows = np.setdiff1d(np.arange(size + 1, size + 1 + sum(cones.sizes)), rows[definitions])
    new_row = np.r_[new_column, size + 1 + np.argsort(np.r_[rows[definitions], other_rows])]
    places = new_row[rows] * (size + 1) + new_column[columns]
    cells = np.union1d(places, np.arange(len(new_row)) * (size + 1) + size)
    free = size - len(definitions)
    return Program(
        size=size,
        free=free,
        cones=cones,
        starts=np.searchsorted(cells, np.arange(len(new_row) + 1) * (size + 1)).astype(np.uint32),
        columns=(cells % (size + 1)).astype(np.uint32),
        targets=np.searchsorted(cells, places).astype(np.uint32),
        sources=sources.astype(np.uint32),
        weights=weights,
        outputs={name: np.asarray(np.minimum(new_column[index], free)) for name, index in outputs.items()},
    )


def _terms(reduced: Any) -> tuple[Ints, Ints, Ints, Floats]:
    """List the terms of the matrix that `Program` describes, as (row, column, source, weight)."""
    size = reduced.x.size
    # Each tensor maps the parameter vector to one block, flattened column by column.
    blocks = [
        (reduced.P, size, 0, 0),
        (reduced.q, size + 1, 0, size),
        (reduced.A, reduced.constr_size, size + 1, 0),
    ]
    parts = []
    for tensor, height, top, left in blocks:
        if tensor is not None and height:
            terms = sparse.coo_array(tensor)
            terms.sum_duplicates()
            terms.eliminate_zeros()
            column, row = np.divmod(terms.row.astype(np.int64), height)
            parts.append((top + row, left + column, terms.col, terms.data.astype(np.float64)))
    rows, columns, sources, weights = map(np.concatenate, zip(*parts, strict=True))
    return rows, columns, sources, weights


def _parameter_positions(problem: cp.Problem, reductions: list[Any], reduced: Any) -> Ints:
    """Find each entry of cvxpy's parameter vector in theta, by tracing it through the reductions."""
    count, positions = 0, {}
    for parameter in problem.parameters():
        positions[parameter.id] = count + np.arange(parameter.size).reshape(parameter.shape)
        count += parameter.size
    for reduction in reductions:
        positions = reduction.param_forward(positions)
    found = np.full(reduced.total_param_size + 1, count)
    for parameter in reduced.parameters:
        start = reduced.param_id_to_col[parameter.id]
        found[start : start + parameter.size] = np.ravel(positions[parameter.id], order="F")
    return found


def _variable_columns(problem: cp.Problem, reductions: list[Any], reduced: Any) -> dict[str, Ints]:
    """Find each Variable's entries in z. An entry that is always zero gets the index just past z."""
    size = reduced.x.size
    # Counting from the end makes those entries, which cvxpy fills with zeros, land there.
    countdown = reduced.split_solution(np.arange(size, 0.0, -1.0))
    for reduction in reversed(reductions):
        countdown = reduction.var_forward(countdown)
    columns = {}
    for variable in problem.variables():
        found = countdown.get(variable.id, np.zeros(variable.shape))
        columns[variable.name()] = size - as_dense(found).astype(np.int64)
    return columns


def _square_arguments(rows: Ints, columns: Ints, is_definition: Any, hidden: Any) -> Ints:
    """Return the terms that define the variables t of `Program`: those of all squares, or else none."""
    size = len(hidden) - 1
    in_constraints = np.bincount(columns[rows > size], minlength=size + 1)
    terms = np.flatnonzero(is_definition & hidden[columns] & (in_constraints[columns] == 1))
    terms = terms[np.isin(columns[terms], rows)]
    terms = terms[np.bincount(rows[terms])[rows[terms]] == 1]
    chosen = np.zeros(size + 1, dtype=bool)
    chosen[columns[terms]] = True
    in_objective = rows < size
    is_coupled = (chosen[rows[in_objective]] != chosen[columns[in_objective]]).any()
    return terms[:0] if is_coupled else terms
