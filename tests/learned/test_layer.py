import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from scipy.optimize import minimize

from safe_filters import SafetyFilterWrapper
from safe_filters.learned import LearnedFilter, Transitions, collect_transitions


class Stream(gym.Env):
    """A boat in a current, which must stay inside a disc and left of a bank. It reports no margins."""

    action_space = gym.spaces.Box(np.float32([-2, 0]), np.float32([2, 10]))
    observation_space = gym.spaces.Dict(place=gym.spaces.Box(-9, 9, (2,), np.float64))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-0.5, 0.5, 2)
        return {"place": self.place}, {}

    def step(self, action):
        self.place = sail(self.place, action)
        return {"place": self.place}, 0.0, bool(self.place @ self.place > 1.3), False, {}


def sail(place, action):
    return place + 0.06 * np.array([action[0] / 2 + 0.2 * place[1], action[1] / 5 - 1])


def margins(observation):
    place = observation["place"]
    return {"disc": 1 - np.linalg.norm(place) ** 2, "bank": 1000 * (0.6 - place[0])}


def state_at(place):
    return [*place, *margins({"place": np.array(place)}).values()]


@pytest.fixture(scope="module")
def log():
    return collect_transitions(Stream(), 20_000, margins=margins)


@pytest.fixture(scope="module")
def guard(log):
    return LearnedFilter.fit(log, margins=margins)


def test_the_held_out_error_describes_fresh_steps(guard):
    fresh = collect_transitions(Stream(), 8000, margins=margins, seed=1)
    models = np.array([guard.network(observation) for observation in fresh.observations])
    predicted = fresh.margins + np.einsum("kca,ka->kc", models[..., :-1], fresh.actions) + models[..., -1]
    rms = np.sqrt(np.mean((predicted - fresh.next_margins) ** 2, axis=0))
    assert [error.rms for error in guard.held_out_error.values()] == pytest.approx(rms, rel=0.35)
    assert (rms < 0.06 * (fresh.next_margins - fresh.margins).std(axis=0)).all()


def test_keeps_a_nonlinear_system_safe_and_is_not_timid(guard):
    env, rng = SafetyFilterWrapper(Stream(), guard), np.random.default_rng(0)
    env.reset(seed=3)
    seen = []
    for _ in range(40):
        action = rng.uniform([-4, -5], [4, 15])
        seen += [list(margins(env.step(action)[0]).values()) for _ in range(40)]
    assert np.min(seen) > 0
    assert (np.min(seen, axis=0) < [0.05, 10]).all()


def test_two_active_constraints_give_the_nearest_action(guard):
    place, proposed = np.array([0.58, 0.77]), np.array([2.0, 10.0])
    result = guard(proposed, state_at(place))
    expected = minimize(
        lambda action: np.sum(((action - proposed) / [2, 5]) ** 2),
        proposed,
        constraints={"type": "ineq", "fun": lambda action: state_at(sail(place, action))[2:] - guard.buffers},
    )
    assert result.status == "corrected"
    assert np.abs(state_at(sail(place, expected.x))[2:] - guard.buffers).max() < 1e-3
    np.testing.assert_allclose(result.action / [2, 5], expected.x / [2, 5], atol=0.1)


def test_statuses(guard):
    action = np.float32([0.1, 5.3])
    safe = guard(action, state_at([0, 0]))
    assert (safe.status, safe.action.tobytes()) == ("unchanged", action.tobytes())
    clipped = guard([0, 11], state_at([0, 0]))
    assert (clipped.status, clipped.action.tolist()) == ("corrected", [0, 10])
    aground = guard([2, 5], state_at([0.8, 0]))
    assert (aground.status, aground.constraint, aground.action[0]) == ("relaxed", "bank", -2)
    assert aground.margin < 0


def test_falls_back_when_the_solver_fails(guard, monkeypatch):
    monkeypatch.setattr(guard, "_project", lambda *_: None)
    result = guard([2, 5], state_at([0.59, 0]))
    assert (result.status, result.action[0]) == ("fallback", -2)


def test_needs_a_good_observation(guard):
    guard.reset()
    with pytest.raises(ValueError, match="no observation"):
        guard([0, 5])
    guard.observe({"place": np.array([np.nan, 0])}, {})
    with pytest.raises(ValueError, match="NaN"):
        guard([0, 5])


def test_copies_act_alike_and_loading_needs_no_torch(guard, tmp_path):
    path, state = tmp_path / "filter.safetensors", state_at([0.58, 0.77])
    guard.save(path)
    expected = guard([2, 10], state).action.tolist()
    assert copy.deepcopy(guard)([2, 10], state).action.tolist() == expected
    assert pickle.loads(pickle.dumps(LearnedFilter.load(path)))([2, 10], state).action.tolist() == expected
    script = (
        "import sys; sys.modules['torch'] = None; from safe_filters import LearnedFilter;"
        f"print(LearnedFilter.load(sys.argv[1])([2, 10], {np.array(state).tolist()}).action.tolist())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == str(expected)
    with pytest.raises(FileExistsError):
        guard.save(path)
    assert list(tmp_path.iterdir()) == [path]


def test_bad_files_are_refused(guard, tmp_path):
    guard.save(tmp_path / "good")
    good, arrays = (tmp_path / "good").read_bytes(), safetensors.numpy.load_file(tmp_path / "good")
    with safetensors.safe_open(tmp_path / "good", "numpy") as file:
        metadata = file.metadata()
    for content, message in [
        (good[:-9], "cannot be read"),
        (pickle.dumps({}), "cannot be read"),
        (safetensors.numpy.save(arrays), "no 'format'"),
        (safetensors.numpy.save(arrays, metadata | {"version": "2"}), "version 2"),
        (
            safetensors.numpy.save(arrays | {"errors": np.full((2, 2), np.nan)}, metadata),
            "errors contains NaN",
        ),
        (safetensors.numpy.save(arrays | {"high": np.ones(3)}, metadata), "high must have shape"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            LearnedFilter.load(tmp_path / "bad")


def test_bad_logs_are_refused(log):
    def changed(**parts):
        return Transitions(**vars(log) | parts)

    with pytest.raises(ValueError, match="margins="):
        collect_transitions(Stream())
    with pytest.raises(ValueError, match="at least 500"):
        LearnedFilter.fit(collect_transitions(Stream(), 20, margins=margins))
    with pytest.raises(ValueError, match="do not vary"):
        LearnedFilter.fit(changed(actions=np.ones_like(log.actions)))
    with pytest.raises(ValueError, match="next_margins must have shape"):
        changed(next_margins=log.next_margins[1:])
    with pytest.raises(ValueError, match="no margin is named 'reef'; the names are disc, bank"):
        LearnedFilter.fit(log, clearance={"reef": 1})


def test_a_fit_is_seeded_and_clearance_goes_by_name(log):
    plain, wide = (LearnedFilter.fit(log, updates=20, clearance=kept) for kept in (0, {"bank": 50}))
    np.testing.assert_allclose(wide.buffers - plain.buffers, [0, 50], atol=1e-12)
