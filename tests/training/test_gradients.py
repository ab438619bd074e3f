import pytest
import torch

from safe_control.training import train
from safe_control.training.gradients import Gradients
from toy_envs import THRUSTERS

BRIDGE = {"task": "toy_envs:Bridge-v0", "constraints": {"cost": {"at_most": 0.3, "measure": "mean"}}}


@pytest.mark.parametrize(
    ("config", "changes"),
    [
        (THRUSTERS, ["learning.entropy=0.1"]),
        (THRUSTERS, ["algorithm=sac"]),
        (THRUSTERS, ["algorithm=cpo", "learning.activation=relu"]),
        (BRIDGE, ["learning.entropy=0.1", "algorithm=value_constrained", "constraints.cost.per_state=true"]),
    ],
)
def test_every_replayed_gradient_is_the_one_that_autograd_gives_afresh(
    tmp_path, monkeypatch, config, changes
):
    replay, replays = Gradients.__call__, []

    def checked(self, loss, *tensors):
        used, slopes = replay(self, loss, *tensors)
        fresh = torch.autograd.grad(loss(*tensors), self._parameters, allow_unused=True)
        assert [id(each) for each in used] == [
            id(each) for each, slope in zip(self._parameters, fresh, strict=True) if slope is not None
        ]
        torch.testing.assert_close(
            slopes, [slope for slope in fresh if slope is not None], rtol=1e-4, atol=1e-5
        )
        replays.append(len(self._recordings))
        return used, slopes

    monkeypatch.setattr(Gradients, "__call__", checked)
    uneven = {"batch": 208, "minibatch": 64, "epochs": 2, "hidden": [8, 8]}
    train(config | {"steps": 1000, "learning": uneven}, tmp_path, overrides=changes)
    assert len(replays) >= 30
    assert replays[-1] <= 4
