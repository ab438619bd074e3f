"""RCPO (Tessler et al., 2019): one critic, on the penalised reward r_0 + sum of lambda_i r_i.

The penalty is only a discounted guide. The multipliers follow the true constraints, measured on episodes.
"""

from torch import Tensor

from safe_control.training.algorithm import ConstrainedAlgorithm
from safe_control.training.module import ActorCritic
from safe_control.training.networks import Moments
from safe_control.training.ppo import LagrangianPPOConfig, PPOLearner
from safe_control.training.sampler import Rollout


class PenalisedActorCritic(ActorCritic):
    def setup(self) -> None:
        super().setup()
        self.rewards = Moments(1 + self.model_config["constraints"])


class RCPOLearner(PPOLearner):
    def improve(self, rollout: Rollout) -> None:
        rewards = self.rows(rollout.rewards * rollout.weights)
        self.net.rewards.update(rewards)
        weights = super().mixing(rollout)
        penalised = (rewards / self.net.rewards.std * weights / weights[:, :1]).sum(1).cpu().numpy()
        super().improve(
            rollout._replace(
                rewards=penalised.reshape(*rollout.ends.shape, 1),
                discounts=rollout.discounts[..., :1],
                weights=rollout.weights[..., :1],
            )
        )

    def mixing(self, rollout: Rollout) -> Tensor:
        return self.rows(rollout.weights).float()


class RCPOConfig(LagrangianPPOConfig):
    name = "rcpo"
    module_class = PenalisedActorCritic

    def __init__(self, algo_class: type | None = None):
        super().__init__(algo_class or RCPO)

    def critic_count(self) -> int:
        return 1

    def get_default_learner_class(self) -> type[RCPOLearner]:
        return RCPOLearner


class RCPO(ConstrainedAlgorithm):
    config_class = RCPOConfig
