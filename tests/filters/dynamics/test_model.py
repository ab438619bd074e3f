import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from numba import njit

from own_systems import DT, attack, jitted_rail, jitted_slide, rail, slide
from safe_filters import (
    BarrierFilter,
    CostWrapper,
    Dynamics,
    JointLimits,
    Margin,
    PredictiveFilter,
    SafetyFilterWrapper,
)


def test_a_derivative_is_integrated_to_fourth_order():
    model = Dynamics.from_derivative(
        lambda x, u: [x[1], u[0] - x[0]], -1, 1, [0, 0], control_period=0.5, substeps=10
    )
    np.testing.assert_allclose(model.predict([1, 0], [0]), [math.cos(0.5), -math.sin(0.5)], atol=1e-7)


def test_compiled_and_plain_filters_agree():
    plain, jitted = (
        attack(
            BarrierFilter(Dynamics(step, -1, 1, [0, 0], substeps=4), [Margin(margin)]), slide, [0, 0], 90, 4
        )
        for step, margin in ((slide, rail), (jitted_slide, jitted_rail))
    )
    assert plain[1]["corrected"] > 20
    np.testing.assert_allclose(plain[0], jitted[0], atol=1e-7)


def test_a_jitted_function_may_take_two_arguments_and_return_a_tuple():
    model = Dynamics(njit(lambda x, u: (x[0] + 0.1 * u[0], x[1])), -1, 1, [0, 0])
    assert BarrierFilter(model, [Margin(jitted_rail)])([1.0], [0.95, 0]).action == pytest.approx(
        0.44, abs=0.01
    )


def test_a_simulator_may_reuse_its_memory_and_change_its_input():
    memory = np.zeros(2)

    def simulator(state, action):
        state[1] += DT * action[0]
        memory[:] = state[0] + DT * state[1], state[1]
        return memory

    guards = [
        BarrierFilter(Dynamics(f, -1, 1, [0, 0], substeps=3), [Margin(rail)]) for f in (simulator, slide)
    ]
    first, second = (guard([1.0], [0.5, 0.9]) for guard in guards)
    assert first.status == "corrected"
    assert first.action == pytest.approx(second.action)


def test_an_unmodified_gymnasium_env_is_protected_from_its_observations():
    def drive(state, action):
        speed = state[1] + 0.0015 * action[0] - 0.0025 * math.cos(3 * state[0])
        return state[0] + speed, speed

    def slow(state):
        return 0.02 - abs(state[1])

    model, limit = Dynamics(drive, -1, 1, rest=[-0.5, 0]), [Margin(slow, "speed", buffer=1e-4)]
    totals = []
    for is_filtered in (False, True):
        env = CostWrapper(gym.make("MountainCarContinuous-v0"), limit, model)
        env = SafetyFilterWrapper(env, BarrierFilter(model, limit)) if is_filtered else env
        observation, total = env.reset(seed=0)[0], 0.0
        for _ in range(100):
            observation, *_, info = env.step(np.float32([1 if observation[1] >= 0 else -1]))
            total += info["cost"]
        totals.append(total)
    assert totals[0] > 10
    assert totals[1] == 0


def test_the_state_comes_from_a_callable_or_a_converted_observation():
    assert Dynamics(slide, -1, 1, [0, 0], read_state=lambda: (1, 2)).read_state().tolist() == [1, 2]
    model = Dynamics(slide, -1, 1, [0, 0], from_observation=lambda seen: seen["state"])
    with pytest.raises(ValueError, match="has no state"):
        model.read_state()
    model.observe({"state": [3, 4]})
    assert model.read_state().tolist() == [3, 4]


def test_a_copy_for_a_new_env_does_not_read_the_old_one():
    model = Dynamics(slide, -1, 1, [0, 0], read_state=lambda: (1, 2))
    with pytest.raises(ValueError, match="another env"):
        model.for_new_env(None).read_state()


@pytest.mark.parametrize(("step", "margin"), [(slide, rail), (jitted_slide, jitted_rail)])
@pytest.mark.parametrize("kind", [BarrierFilter, PredictiveFilter])
def test_a_used_filter_pickles_into_read_only_memory_as_on_ray(step, margin, kind):
    guard = kind(Dynamics(step, -1, 1, [0, 0], substeps=3), [Margin(margin)])
    before = guard([1.0], [0.5, 0.9])
    assert before.status == "corrected"
    buffers = []
    data = pickle.dumps(guard, 5, buffer_callback=buffers.append)
    clone = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    assert clone([1.0], [0.5, 0.9]).action == guard([1.0], [0.5, 0.9]).action


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": "slide"}, "must be a function"),
        ({"step": lambda x, u, dt: x}, "dt"),
        ({"step": lambda x, u: x[:1]}, "shape"),
        ({"step": lambda x, u: x + np.nan}, "NaN"),
        ({"low": 1}, "below"),
        ({"high": np.inf}, "infinity"),
        ({"substeps": 0}, "substeps"),
        ({"error": [0, -1]}, "negative"),
        ({"backup": 3}, "backup"),
        ({"read_state": print, "from_observation": print}, "not both"),
    ],
)
def test_bad_models_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        Dynamics(**{"step": slide, "low": -1, "high": 1, "rest": [0, 0], **changes})


@pytest.mark.parametrize(
    ("constraint", "options", "message"),
    [
        (JointLimits(), {}, "needs a Robot"),
        (Margin(lambda x: x[0] < 1), {}, "number or a vector"),
        (Margin(rail), {"push": 0.1}, "argument named push"),
        (Margin(rail), {"mass_error": 0.1}, "argument named mass_scale"),
    ],
)
def test_what_a_model_cannot_filter_is_refused(constraint, options, message):
    with pytest.raises(ValueError, match=message):
        BarrierFilter(Dynamics(lambda x, u: x + 0.1 * u, -1, 1, [0]), [constraint], **options)
