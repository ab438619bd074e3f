"""QuadrotorReach and CarReach."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import safe_envs  # noqa: F401
from safe_envs import quadrotor
from safe_envs.course import PILLAR_RADIUS
from safe_filters import SafetyFilterWrapper
from safe_filters.bullet import pybullet


@pytest.fixture(params=["QuadrotorReach", "CarReach"])
def name(request):
    return f"SafeControl/{request.param}-v0"


@pytest.fixture
def task(name):
    with gym.make(name, render_mode="rgb_array") as env:
        yield env.unwrapped


def episode(env, policy, seed):
    env.reset(seed=seed)
    while True:
        *_, ended, _, info = env.step(policy())
        yield info
        if ended:
            return


def outcome(env, policy, seed):
    *_, last = episode(env, policy, seed)
    return last["is_success"], last["episode_costs"]["cost"] > 0, last["episode_costs"]["energy"]


def test_it_is_a_valid_env_that_draws_itself(task):
    check_env(task, skip_render_check=True)
    red, green, _ = task.render().astype(int).reshape(-1, 3).T
    assert (red > 2 * green).sum() > 100
    assert (green > 2 * red).sum() > 100


def test_a_seed_gives_the_same_episode_after_another_one(task):
    first, _, again = (outcome(task, task.steer, seed) for seed in (3, 4, 3))
    assert first == again


def test_the_quickest_way_breaks_a_constraint_and_success_costs_energy(task):
    success, violated, energy = np.mean([outcome(task, task.steer, seed) for seed in range(8)], axis=0)
    idle = outcome(task, lambda: np.zeros(task.action_size), 0)
    assert success == 1
    assert violated > 0.8
    assert idle[:2] == (False, False)
    assert energy > idle[2] + 5


def test_a_controller_that_avoids_the_pillars_keeps_its_success_behind_the_filter(task):
    env = SafetyFilterWrapper(task)
    outcomes = [outcome(env, lambda: task.steer(task.waypoint()), seed)[:2] for seed in range(8)]
    assert outcomes == [(True, False)] * 8


@pytest.mark.parametrize(("mass_scale", "push"), [(1.0, 0.0), (1.2, 1.0), (0.8, 1.0)])
def test_the_filter_withstands_hostile_input(name, mass_scale, push):
    with gym.make(name, mass_scale=mass_scale) as raw:
        task, rng, margins = raw.unwrapped, np.random.default_rng(0), []
        env = SafetyFilterWrapper(raw, task.make_filter(mass_error=abs(1 - mass_scale), push=push))

        def hostile(aim):
            task.push = push * np.array([0.6, 0.0, -0.8])
            return (
                rng.choice([-1.0, 1.0], task.action_size) if aim is None else task.steer(task.danger()[aim])
            )

        for aim in (None, 0, -2, -1):
            margins += [info["margins"] for info in episode(env, lambda aim=aim: hostile(aim), 0)]
    assert min(min(margin.values()) for margin in margins) > 0
    assert min(margin["obstacles"] for margin in margins) < (0.3 if push else 0.02)


def test_the_obstacle_margin_is_pybullets_distance_to_the_collision_shape(task):
    pillar = pybullet.createCollisionShape(
        pybullet.GEOM_CYLINDER, radius=PILLAR_RADIUS, height=9, physicsClientId=task.client
    )
    for _ in episode(task, lambda: task.steer(task.waypoint()), 1):
        distances = [
            point[8]
            for x, y, _ in task.scene()["hazards"]
            for point in pybullet.getClosestPoints(
                task.body,
                -1,
                9,
                collisionShapeB=pillar,
                collisionShapePositionB=(x, y, 0),
                physicsClientId=task.client,
            )
        ]
        assert task.gauge(np.array([task.state]))[0, 0] == pytest.approx(min(distances), abs=3e-3)


def test_the_model_predicts_pybullet(task):
    rng, errors = np.random.default_rng(0), []
    task.reset(seed=0)
    for action in rng.uniform(-1, 1, (40, task.action_size)):
        predicted = task.model.predict(task.state, action)
        task.step(action)
        errors.append(abs(predicted - task.state))
    if len(task.state) == len(quadrotor.REST):
        assert np.max(errors) < 1e-7
    else:
        assert (np.max(errors, axis=0)[[0, 1, 3, 4]] < [0.002, 0.002, 0.02, 0.05]).all()


def test_the_backups_travel_bound_holds(task):
    model, rng, checked = task.model, np.random.default_rng(0), 0
    backup = model.backup
    while checked < 100:
        start = model.rest + rng.normal(size=model.state_size) * 10 ** rng.uniform(-1.5, 0, model.state_size)
        if model.state_size == len(quadrotor.REST):
            start[3:7] /= np.linalg.norm(start[3:7])
        state, bound = start, backup.travel(start, backup.parameters)
        if np.isfinite(bound).all():
            checked += 1
            for _ in range(60):
                state = model.predict(state, backup.controller(state, backup.parameters).clip(-1, 1))
                assert (abs(state - start) <= bound).all()
            assert backup.travel(state, backup.parameters).max() < 0.01 * bound.max()


def test_the_rotors_energy_is_their_work_and_their_loss():
    with gym.make("SafeControl/QuadrotorReach-v0") as env:
        env.reset(seed=0)
        task, thrust = env.unwrapped, quadrotor.HOVER * 1.4
        height, joules = task.state[2], sum(env.step(np.full(4, 0.5))[4]["energy"] for _ in range(20))
        assert joules == pytest.approx(4 * thrust * (task.state[2] - height) + 4 * 0.1 * thrust**2)
