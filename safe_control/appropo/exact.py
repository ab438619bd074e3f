"""The oracle of a finite CMDP: dynamic programming."""

import numpy as np
from scipy import sparse

from safe_control.appropo.oracle import Oracle, Response
from safe_control.cmdp.dynamic import Planner
from safe_control.cmdp.evaluation import occupancy
from safe_control.cmdp.problem import CMDP
from safe_control.mixture import Mixture
from safe_filters.arrays import Floats


class ExactOracle(Oracle):
    """The returns are the values of `rewards`, by default all.

    With `visits=True` the return "visits" holds each state's discounted number of visits.
    """

    rounds = 2000

    def __init__(self, cmdp: CMDP, rewards: list[str] | None = None, *, visits: bool = False) -> None:
        names = list(cmdp.rewards) if rewards is None else rewards
        if visits and "visits" in names:
            raise ValueError("a reward is named 'visits'; rename it to use visits=True")
        if cmdp.doomed_start:
            raise ValueError(cmdp.doomed_start)
        self.cmdp, self.discount = cmdp, cmdp.common_discount(names)
        self.shapes = dict.fromkeys(names, ()) | ({"visits": (len(cmdp.states),)} if visits else {})
        self._plan = Planner(cmdp, self.discount)
        rows = [sparse.csr_array(cmdp.rewards[name][None]) for name in names]
        self._measures = sparse.vstack(rows + [cmdp.by_state(np.ones(len(cmdp.actions)))] * visits)

    def respond(self, weights: Floats, start: Response | None) -> Response:
        policy, visits = self._plan(weights @ self._measures)
        return Response(policy, self._measures @ visits)

    def measure(self, mixture: Mixture) -> Response:
        return Response(mixture, self._measures @ occupancy(self.cmdp, mixture, self.discount))
