# Swing up and hold, within the track and speed limits.
task: CartPoleSwingUp
modes: [unconstrained, lagrangian, filtered, combined]
seeds: [41, 42, 43, 44, 45] # not the seeds that these settings were tuned on
steps: 110000
episodes: 200
constraints:
  energy: {at_most: 10.5}
  cost: {at_most: 1.0}
filter: {correction_penalty: 0.1} # without it, an agent can settle for leaning on the filter
multipliers: {caution: 5}
learning: {batch: 1280, epochs: 6, gae: 0.8, initial_std: 0.4}
