"""The AlgorithmConfig that all the constrained algorithms extend."""

from typing import Any, Self

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from safe_control.settings import Constraint, Learning, MultiplierSettings, check_constraints
from safe_control.training.goal import Goal
from safe_control.training.module import Actor, ActorCritic
from safe_control.training.runner import ArrayRunner

# RLlib's usual name for each key of an experiment's `learning` section.
RLLIB_NAMES = {
    "batch": "train_batch_size_per_learner",
    "minibatch": "minibatch_size",
    "epochs": "num_epochs",
    "rate": "lr",
    "discount": "gamma",
    "gae": "lambda_",
    "clip": "clip_param",
    "entropy": "entropy_coeff",
}
OWN_KEYS = ("objective", "constraints", "watched", "multipliers", "total_steps")


class ConstrainedConfig(AlgorithmConfig):
    """`training` takes, beside RLlib's own keys and as plain data:

    - `objective`, `constraints` and `multipliers`, as in an experiment file; every constraint is enforced
    - `watched`: more constraints, which are only measured
    - `total_steps`: the length of the run, over which the learning rate falls
    - `hidden`, `activation`, `initial_std`, `lambda_`, `clip_param`, `entropy_coeff`, `trust_region` and `replay`
    """

    name = "ppo"
    module_class: type[Actor] = ActorCritic
    hidden: tuple[int, ...]
    env_runner_cls: Any
    activation: str
    initial_std: float

    def __init__(self, algo_class: type | None = None):
        super().__init__(algo_class)
        self.objective: dict[str, float] = {"reward": 1.0}
        self.constraints: dict[str, Any] = {}
        self.watched: dict[str, Any] = {}
        self.multipliers: dict[str, Any] = {}
        self.total_steps = 200_000
        self.env_runner_cls = ArrayRunner
        self.num_env_runners = 0
        self._dont_auto_sync_env_runner_states = True
        self.learning(Learning.for_algorithm(self.name, {}))

    def learning(self, learning: Learning) -> Self:
        """Take an experiment's `learning` section. Its batch and envs are totals over learners and runners."""
        values = dict(learning)
        values["batch"] = -(-learning.batch // max(self.num_learners, 1))
        self.num_envs_per_env_runner = -(-values.pop("envs") // max(self.num_env_runners, 1))
        for key, value in values.items():
            setattr(self, RLLIB_NAMES.get(key, key), value)
        return self

    def training(self, **settings: Any) -> Self:
        own = {*OWN_KEYS, *(RLLIB_NAMES.get(key, key) for key in Learning.model_fields if key != "envs")}
        for key in own & settings.keys():
            setattr(self, key, settings.pop(key))
        return super().training(**settings)

    def goal(self) -> Goal:
        enforced, watched = (
            {name: Constraint.parse(each) for name, each in group.items()}
            for group in (self.constraints, self.watched)
        )
        return Goal(self.objective, enforced, watched, self.gamma)

    def validate(self) -> None:
        super().validate()
        MultiplierSettings.parse(self.multipliers)
        check_constraints(self.name, self.goal().enforced)
        if self.evaluation_interval or self.evaluation_num_env_runners:
            raise ValueError(
                "RLlib's evaluation is not supported: pass algorithm.policy to safe_control.evaluate"
            )

    def critic_count(self) -> int:
        return 1 + len(self.constraints)

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(self.module_class)

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        conditioned = self.goal().conditioned
        return {
            "hidden": self.hidden,
            "activation": self.activation,
            "initial_std": self.initial_std,
            "heads": self.critic_count(),
            "constraints": len(self.constraints),
            "threshold_range": conditioned and list(conditioned),
        }
