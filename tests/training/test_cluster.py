"""A cluster of two nodes on loopback, joined by its address."""

import os
import signal
import sys

import numpy as np
import pytest
import ray
from ray.cluster_utils import Cluster

from arms import Arm
from safe_control import compare
from safe_control.config import load_config
from safe_control.tasks import Task
from safe_control.training import map_over_ray, train_many
from safe_control.training.cluster import connected, loopback_only
from safe_control.training.session import algorithm_config
from safe_filters import BarrierFilter, JointLimits, KeepOutSphere, SpeedLimit
from toy_envs import THRUSTERS

SMALL = THRUSTERS | {"steps": 2048, "learning": {"batch": 256, "epochs": 2, "hidden": [8]}}
NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20, "resources": {"runner": 1}}


@pytest.fixture
def cluster():
    """Its nodes cannot import toy_envs by themselves."""
    with loopback_only():
        nodes = Cluster(
            initialize_head=True, head_node_args=NODE | {"num_cpus": 3, "include_dashboard": False}
        )
        try:
            nodes.second = nodes.add_node(num_cpus=1, **NODE)
            yield nodes
        finally:
            nodes.shutdown()


def test_runners_and_learners_survive_a_killed_runner_and_a_lost_node(cluster):
    config = load_config(SMALL | {"resources": {"runners": 2, "learners": 2}})
    task = Task.of(config)
    with connected(cluster.address, task.modules):
        algorithm = (
            algorithm_config(config, task)
            .env_runners(custom_resources_per_env_runner={"runner": 1})
            .build_algo()
        )
        rollout, _ = algorithm.sample(256)
        assert len(np.unique(rollout.actions[0, :, 0])) == config.learning.envs
        algorithm.train()

        places = algorithm.env_runner_group.foreach_env_runner(
            lambda _: (ray.get_runtime_context().get_node_id(), os.getpid()), local_env_runner=False
        )
        survivor = next(pid for node, pid in places if node != cluster.second.node_id)
        assert {node for node, _ in places} == {cluster.head_node.node_id, cluster.second.node_id}
        os.kill(survivor, signal.SIGKILL)
        algorithm.train()
        cluster.remove_node(cluster.second, allow_graceful=False)
        before = algorithm.steps
        algorithm.train()
        assert algorithm.steps > before

        first, second = algorithm.on_learners(lambda each: (each.multipliers.values, each.net.get_state()))
        np.testing.assert_equal(first, second)
        assert first[0].any()
        algorithm.stop()


def test_a_used_filter_works_on_a_worker(cluster):
    with Arm("kuka", "velocity", 20) as arm:
        guard = BarrierFilter(arm.robot, [JointLimits(), SpeedLimit(2.0), KeepOutSphere((0.3, 0, 1.2), 0.1)])
        expected, state = guard(guard.high), guard.read_state()
    with connected(cluster.address):
        result = ray.get(ray.remote(lambda sent: sent(sent.high, state)).remote(guard))
    assert (result.status, result.action.tolist()) == ("corrected", expected.action.tolist())


def test_a_shipped_task_is_compared_on_the_cluster(cluster, tmp_path):
    config = {"task": "PointReach", "steps": 256, "modes": ["filtered"], "seeds": [0], "episodes": 4}
    (row,) = compare(config | {"learning": {"batch": 256}}, tmp_path, address=cluster.address).rows
    assert (row["train_steps"], row["episodes"], row["violating_steps"]) == (256, 4, 0)


def test_runs_go_on_from_their_checkpoints_when_their_processes_die(cluster, tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text(
        "import os, pathlib, gymnasium as gym\n"
        "class Fragile(gym.Wrapper):\n"
        "    def __init__(self, mark):\n"
        "        super().__init__(gym.make('Pendulum-v1', max_episode_steps=8))\n"
        "        self.mark, self.steps = pathlib.Path(mark), 0\n"
        "    def step(self, action):\n"
        "        self.steps += 1\n"
        "        if self.steps == 70 and not self.mark.exists():\n"
        "            self.mark.touch()\n"
        "            os._exit(1)\n"
        "        return super().step(action)\n"
        "gym.register('Fragile-v0', lambda mark: Fragile(mark))\n"
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    changes = {
        "task": "fragile:Fragile-v0",
        "task_options": {"mark": str(tmp_path / "died")},
        "constraints": {"reward": {"at_least": 0}},
    }
    config = load_config(SMALL | changes | {"mode": "unconstrained", "resources": {"checkpoint_seconds": 0}})
    seen = []
    with connected(cluster.address, ["fragile"]):
        (run,) = train_many(
            [config],
            [tmp_path / "run"],
            address=cluster.address,
            progress=lambda _, row: seen.append(row["steps"]),
        )
        assert map_over_ray(abs, [-1, -2], cluster.address) == [1, 2]
    assert (tmp_path / "died").exists() and seen.count(256) == 1
    assert [row["steps"] for row in run.metrics()] == list(range(256, 2049, 256))
