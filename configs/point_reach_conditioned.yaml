# One policy for every floor on success from 40% to 95%. Choose one with `evaluate --threshold`.
task: PointReach
algorithm: value_constrained
mode: unconstrained
steps: 300000
objective: {energy: -1}
constraints:
  success: {at_least: 0.9, conditioned: [0.4, 0.95]}
multipliers: {caution: 0}
learning: {batch: 2048, epochs: 6, initial_std: 0.5, entropy: 0.01}
