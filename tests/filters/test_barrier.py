"""The barrier filter on arms, judged by PyBullet."""

import cvxpy as cp
import numpy as np
import pytest

import arms
from arms import Arm
from referee import Referee
from safe_filters import (
    ActionConstraint,
    AvoidBodies,
    BarrierFilter,
    JointLimits,
    KeepOutHalfSpace,
    KeepOutSphere,
    Margin,
    PowerLimit,
    SelfCollision,
    SpeedLimit,
    ToolSpeedLimit,
)
from safe_filters.bullet import pybullet
from safe_filters.projection import projection_problem
from safety import CONTROLS, POLICIES, Tally, attack_arm

BENT = np.array([0, 0.5, 0, -1.2, 0, 0.8, 0])


def drive(arm, constraints, policy, seconds, judged=None, each_step=lambda: None, **options):
    guard, tally = BarrierFilter(arm.robot, constraints, **options), Tally()
    referee = Referee(arm.body, arm.client, arm.joints, constraints if judged is None else judged)
    for _ in range(round(seconds / arm.robot.control_period)):
        result = guard(policy())
        tally.statuses[result.status] += 1
        for _ in arm.hold(result.action):
            each_step()
            tally.judge(referee.margins())
    return tally


@pytest.mark.parametrize("name", ["kuka", "panda", 11])
@pytest.mark.parametrize("control", CONTROLS)
def test_hostile_inputs_cause_no_violation(name, control):
    mode, rate = control.split(":")
    with Arm(name, mode, int(rate)) as arm:
        for policy in POLICIES:
            tally = attack_arm(arm, policy, episodes=2)
            assert tally.violating_steps == 0, tally
            assert tally.unsure_share < 0.03, tally


@pytest.mark.parametrize("control", ["torque:240", "velocity:20"])
def test_hard_stops_throw_no_joint_when_the_limits_are_not_constrained(control):
    mode, rate = control.split(":")
    with Arm("panda", mode, int(rate)) as arm:
        tally = attack_arm(arm, "bang-bang", episodes=8, limits=False)
        assert tally.violating_steps == 0, tally


# The xArm's damping diverges at speed, and centrifugal force overpowers the random arm's sliding joint.
@pytest.mark.parametrize(("name", "rate"), [("xarm", 240), (601, 60)])
def test_an_arm_stays_in_hand_without_a_speed_limit(name, rate):
    with Arm(name, "torque", rate) as arm:
        tally = attack_arm(arm, "bang-bang", episodes=6, seed=5, speed=0)
        assert (tally.violating_steps, tally.unsure_share) == (0, 0), tally


@pytest.mark.parametrize(
    ("name", "driven"), [("panda", slice(None, None, 2)), ("kuka", slice(2, None)), (703, slice(2, None))]
)
def test_torques_tear_no_held_joint_loose(name, driven):
    with Arm(name, "torque", 60, driven) as arm:
        tally = attack_arm(arm, "random", episodes=3, seed=3)
        assert (tally.violating_steps, tally.unsure_share) == (0, 0), tally


def test_a_joint_may_reach_its_hard_stop_and_rest_there():
    with Arm("kuka", "velocity", 20) as arm:
        arm.put(BENT)
        drive(arm, [SpeedLimit(2.0)], lambda: np.eye(7)[0], seconds=4.5)
        assert arm.robot.read_state()[0] == pytest.approx(arm.limits[1][0], abs=0.004)
        arm.put(arm.limits[1])
        assert drive(arm, [SpeedLimit(2.0)], lambda: np.zeros(7), seconds=0.5).statuses == {"unchanged": 10}


@pytest.mark.parametrize("control", ["torque:60", "velocity:20"])
def test_robust_form_survives_wrong_masses_and_pushes(control):
    mode, rate = control.split(":")
    with Arm("panda", mode, int(rate), follow_changes=False) as arm:
        for policy in POLICIES:
            assert attack_arm(arm, policy, episodes=2, mass_error=0.2, push=1.0).violating_steps == 0
        if mode == "torque":
            arm.put(arm.limits.mean(axis=0))
            arm.scale_masses(0.8)
            assert drive(arm, [SpeedLimit(2.0)], lambda: arm.robot.high, 0.2).violating_steps > 0


def test_motors_that_were_given_no_force_limit_are_safe_too():
    with Arm("panda", "velocity", 20) as arm:
        arm.efforts = [1e5] * 9  # PyBullet's default
        assert attack_arm(arm, "random", episodes=4).violating_steps == 0


def test_a_wrongly_inferred_motor_order_is_never_trusted(monkeypatch):
    # PyBullet reports these joints' limits but has no solver rows for them, which changes its order.
    urdf = arms.random_urdf(3).replace('type="revolute"', 'type="continuous"', 2)
    monkeypatch.setattr(arms, "random_urdf", lambda _: urdf)
    with Arm(3, "velocity", 20) as doubted, Arm(3, "velocity", 20, trust_motor_order=True) as trusted:
        assert attack_arm(trusted, "bang-bang", episodes=3).violating_steps > 0
        assert attack_arm(doubted, "bang-bang", episodes=3).violating_steps == 0
        assert not doubted.robot.order_is_confirmed


def test_the_right_motor_order_is_confirmed_by_the_first_steps():
    with Arm("kuka", "velocity", 20) as arm:
        attack_arm(arm, "random", episodes=1, seconds=0.15)
        assert arm.robot.order_is_confirmed


def test_a_period_too_long_for_the_mass_error_is_refused():
    with Arm("kuka", "torque", 60) as arm, pytest.raises(ValueError, match="lbr_iiwa_joint_7 ring"):
        BarrierFilter(arm.robot, [SpeedLimit(2.0)], mass_error=0.2)


@pytest.mark.parametrize("control", CONTROLS)
def test_a_link_comes_close_and_a_free_goal_is_reached(control):
    mode, rate = control.split(":")
    with Arm("kuka", mode, int(rate)) as arm:
        arm.put(BENT + np.eye(7)[0])
        constraints = [JointLimits(), SpeedLimit(2.0), KeepOutSphere(arm.tool_position(), 0.15)]
        arm.put(BENT)
        assert (
            0
            < drive(arm, constraints, lambda: arm.toward(BENT + np.eye(7)[0]), 1).smallest["keep_out"]
            < 0.01
        )
        drive(arm, constraints, lambda: arm.toward(-BENT - np.eye(7)[0]), 2.5)
        assert arm.robot.read_state()[:7] == pytest.approx(-BENT - np.eye(7)[0], abs=0.02)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_safe_action_keeps_every_bit(dtype):
    with Arm("kuka") as arm:
        arm.put(BENT)
        action = arm.toward(BENT + 0.01).astype(dtype)
        result = BarrierFilter(arm.robot, [JointLimits(), SpeedLimit(2.0)])(action)
    assert (result.status, result.correction, result.action.tobytes()) == ("unchanged", 0, action.tobytes())
    assert (result.constraint, result.margin) == ("joint_limits", pytest.approx(2.094 - 1.2, abs=0.01))


def test_the_correction_is_cvxpys_answer_to_the_stated_problem():
    with Arm("kuka") as arm:
        arm.put(BENT)
        guard = BarrierFilter(arm.robot, [SpeedLimit(0.5)])
        result, cuts = guard(arm.robot.high), guard.forecast.cuts
    problem = projection_problem(guard.low, guard.high, 1 / arm.robot.action_scale, len(cuts.bounds), 7)
    for name, value in {"rows": cuts.rows, "bounds": cuts.bounds, "target": guard.high}.items():
        problem.param_dict[name].value = value
    problem.solve(cp.CLARABEL)
    assert result.status == "corrected"
    assert result.action == pytest.approx(problem.var_dict["plan"].value, abs=0.01)


@pytest.mark.parametrize(
    ("action", "message"), [([np.nan] * 7, "NaN"), ([0] * 6, "shape"), ("up", "numbers")]
)
def test_bad_actions_are_refused(action, message):
    with Arm("kuka") as arm, pytest.raises(ValueError, match=message):
        BarrierFilter(arm.robot, [JointLimits()])(action)


@pytest.mark.parametrize("control", CONTROLS)
def test_an_unsafe_start_is_reported_and_steered_back(control):
    mode, rate = control.split(":")
    with Arm("kuka", mode, int(rate)) as arm:
        arm.put(BENT, [3, 0, 0, 0, 0, 0, 0])
        constraints = [JointLimits(), SpeedLimit(2.0), KeepOutSphere(arm.tool_position() + 0.05, 0.1)]
        first = BarrierFilter(arm.robot, constraints)(arm.toward(BENT))
        assert first.status == "relaxed"
        assert first.margin < 0
        drive(arm, constraints, lambda: arm.toward(BENT), 1.5)
        after = drive(arm, constraints, lambda: arm.toward(BENT), 0.3)
        assert (after.violating_steps, after.unsure_share) == (0, 0)


def test_the_backup_acts_when_the_solver_fails(monkeypatch):
    with Arm("kuka") as arm:
        arm.put(BENT, 1.0)
        monkeypatch.setattr("safe_filters.projection.Projection.__call__", lambda *_, **__: None)
        tally = drive(arm, [JointLimits(), SpeedLimit(2.0)], lambda: arm.robot.high, 0.5)
        assert (tally.statuses, tally.violating_steps) == ({"fallback": 120}, 0)
        assert abs(arm.robot.read_state()[7:]).max() < 0.01


def test_a_moving_body_is_dodged():
    with Arm("kuka", "velocity", 20) as arm:
        arm.put(BENT)
        shape = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.08, physicsClientId=arm.client)
        start = np.add(arm.tool_position(), (0, 0.5, 0))
        ball = pybullet.createMultiBody(1, shape, -1, start, physicsClientId=arm.client)

        def carry():
            pybullet.resetBaseVelocity(ball, (0, -0.4, 9.81 / 480), (0, 0, 0), arm.client)

        carry()
        tally = drive(arm, [JointLimits(), AvoidBodies(ball)], lambda: arm.toward(BENT), 2, each_step=carry)
        assert 0 < tally.smallest["collision"] < 0.05


@pytest.mark.parametrize("control", ["torque:60", "velocity:20"])
def test_self_collision_floor_and_tool_speed(control):
    mode, rate = control.split(":")
    with Arm("panda", mode, int(rate)) as arm:
        arm.put([0, 0, 0, -2, 0, 2, 0, 0.02, 0.02])
        constraints = [
            JointLimits(),
            SelfCollision(),
            KeepOutHalfSpace((0, 0, 0), (0, 0, 1)),
            ToolSpeedLimit(0.8, 11),
        ]
        tally = drive(
            arm, constraints, lambda: arm.toward(np.array([0, 1.2, 0, -3.1, 0, 1, 0, 0.02, 0.02])), 2
        )
        assert tally.violating_steps == 0, tally
        assert tally.smallest["self_collision"] < 0.018  # the wrist's links rest 19 mm apart
        assert tally.smallest["tool_speed"] < 0.05


def test_power_limit():
    with Arm("panda", "torque", 60) as arm:
        arm.put(arm.limits.mean(axis=0))
        guard, powers = BarrierFilter(arm.robot, [JointLimits(), SpeedLimit(2.0), PowerLimit(30.0)]), []
        for step in range(60):
            torques = guard(arm.robot.high * (-1) ** (step // 15)).action
            powers += [np.maximum(torques * arm.robot.read_state()[9:], 0).sum() for _ in arm.hold(torques)]
        assert 25 < max(powers) < 30


def test_a_users_margin_function():
    with Arm("kuka", "torque", 60) as arm:
        arm.put(BENT)
        sums = []
        constraints = [SpeedLimit(2.0), Margin(lambda state: 1.5 - state[0] - state[1])]
        note = lambda: sums.append(arm.robot.read_state()[:2].sum())  # noqa: E731
        drive(arm, constraints, lambda: arm.toward(BENT + 1), 1.5, constraints[:1], note)
        assert 1.48 < max(sums) < 1.5


def test_raw_cvxpy_constraints_with_a_parameter():
    with Arm("kuka", "velocity", 20) as arm:
        arm.put(BENT)
        size = cp.Parameter(nonneg=True, value=1.0)
        guard = BarrierFilter(arm.robot, [JointLimits(), ActionConstraint(lambda u: cp.norm(u) <= size)])
        assert guard(np.full(7, 0.3)).status == "unchanged"
        size.value = 0.5
        assert guard(np.full(7, 0.3)).action == pytest.approx(np.full(7, 0.5 / 7**0.5), abs=1e-4)
        size.value = None
        with pytest.raises(ValueError, match="has no value"):
            guard(np.zeros(7))
        with pytest.raises(ValueError, match="no action within the limits"):
            BarrierFilter(arm.robot, [JointLimits(), ActionConstraint(lambda u: u[0] >= 50)])(np.zeros(7))


def test_reset_follows_a_changed_world():
    with Arm("panda", "torque", 60) as arm:
        arm.put(arm.limits.mean(axis=0))
        guard = BarrierFilter(arm.robot, [JointLimits(), SpeedLimit(2.0)])
        arm.scale_masses(0.5)
        pybullet.setGravity(0, 3, -5, arm.client)
        guard.reset()
        for _ in range(20):
            assert all(
                abs(arm.robot.read_state()[9:]).max() < 2 for _ in arm.hold(guard(arm.robot.high).action)
            )


def test_a_safe_action_is_found_where_the_slopes_mislead():
    """A saturated shoulder at speed, near its limit. The usual stop would throw it past the speed limit."""
    positions = [-1.7313, 1.4815, -0.2968, -0.1939, 1.0609, 1.9244, 2.2542, 0.0223, 0.0046]
    speeds = [0.6505, 1.1537, -0.5685, -0.0499, 0.6175, -0.6621, -0.623, 0.0483, -0.0089]
    with Arm("panda", "position", 20, trust_motor_order=True) as arm:
        arm.put(positions, speeds)
        action = np.where([1, 1, 0, 1, 1, 0, 0, 1, 0], arm.robot.high, arm.robot.low)
        tally = drive(arm, [JointLimits(), SpeedLimit(2.0)], lambda: action, 0.05)
    assert (tally.statuses, tally.violating_steps) == ({"corrected": 1}, 0)
