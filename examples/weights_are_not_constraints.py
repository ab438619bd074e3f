"""No fixed weight on comfort gives the best gain at comfort >= 0, not even the optimal multiplier."""

from dataclasses import replace

from safe_control.cmdp import load, solve

problem = load("two_state")
best = solve(problem)
print(f"constrained: gain {best.values['gain']:.2f}, comfort {best.values['comfort']:.2f}")

for weight in (0.0, 0.5, best.multipliers["comfort"], 2.0, 100.0):
    rewards = {**problem.rewards, "sum": problem.weighted({"gain": 1.0, "comfort": weight})}
    values = solve(replace(problem, rewards=rewards, maximize="sum", constraints={})).values
    fault = "breaks the constraint" if values["comfort"] < 0 else "gains less"
    print(f"weight {weight:5.1f}: gain {values['gain']:.2f}, comfort {values['comfort']:.2f}: {fault}")
