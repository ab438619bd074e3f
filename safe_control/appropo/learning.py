"""The oracle of any Gymnasium task: a short RLlib run for each answer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from safe_control.appropo.oracle import Oracle, Response
from safe_control.config import Config, load_config
from safe_control.files import PathLike, claim_folder
from safe_control.mixture import Mixture
from safe_control.runs import Run
from safe_control.settings import Constraint
from safe_filters.arrays import Floats

FIRST_SET = 1000  # of held-out seeds, far from the sets that `evaluate` is usually given


class RLlibOracle(Oracle):
    """Trains on the weighted sum of `returns`, from the best policy so far, and measures it on new episodes.

    A return is the episode's sum of "reward", "success", "cost" or a key of `info["costs"]`. The config gives
    the task, the `steps` of each answer and the `episodes` of each measurement; with `mode: filtered`, all of
    it happens behind the filter. Each answer is a run in `out`, which `resume` reuses.
    """

    rounds = 12

    def __init__(
        self,
        config: PathLike | Mapping[str, Any] | Config,
        returns: Sequence[str],
        out: PathLike | None = None,
        *,
        resume: bool = False,
    ) -> None:
        from safe_control.training import check

        given = load_config(config)
        if given.constraints or given.episodes < 2:
            raise ValueError("ApproPO needs a config with 2 or more episodes, and the target for constraints")
        self.shapes = dict.fromkeys(returns, ())
        self.config: Config = given.changed(mode="filtered" if given.filtered else "unconstrained")
        check(self.config.changed(objective=dict.fromkeys(returns, 1.0)))
        self.folder = Path(out) if resume and out else claim_folder(out, "appropo")
        self._resume = resume
        self._runs: dict[int, Run] = {}  # by the id of the policy, which the caller's cache keeps alive
        self._answers = self._measurements = 0

    def respond(self, weights: Floats, start: Response | None) -> Response:
        from safe_control.training import train

        # Weights that are only a solver's rounding would make a resumed search differ.
        objective = dict(
            zip(self.shapes, (weights / (np.abs(weights).max() or 1.0)).round(4).tolist(), strict=True)
        )
        if start is None and objective.get("success", 0.0) > 0:
            # Success alone is too sparse to learn from nothing.
            objective["reward"] = objective.get("reward", 0.0) + objective["success"]
        config = self.config.changed(objective=objective, seed=self.config.seed + self._answers)
        before = None if start is None else self._runs[id(start.policy)]
        run = train(config, self.folder / f"round-{self._answers}", resume=self._resume, start_from=before)
        self._answers += 1
        policy = run.policy()
        self._runs[id(policy)] = run
        return self._estimate(policy, self.config.episodes)

    def measure(self, mixture: Mixture) -> Response:
        return self._estimate(mixture, 4 * self.config.episodes)

    def _estimate(self, policy: Any, episodes: int) -> Response:
        from safe_control.evaluation.runner import held_out_seeds
        from safe_control.evaluation.subjects import open_subject

        sums = {name: Constraint(signal=name, at_most=0.0) for name in self.shapes}
        trial = replace(open_subject(policy).trained_as(self.config).trial(), budgets=sums)
        self._measurements += 1
        results = trial.run(held_out_seeds(episodes, FIRST_SET + self._measurements))
        samples = np.array([results[f"budgets.{name}"] for name in self.shapes])
        return Response(policy, samples.mean(axis=1), stats.sem(samples, axis=1))
