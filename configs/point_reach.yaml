# The main comparison: the most success within an energy budget, in three modes.
task: PointReach
modes: [unconstrained, lagrangian, filtered]
seeds: [0, 1, 2]
steps: 80000
episodes: 500
constraints:
  energy: {at_most: 6.0} # joules in an episode, in every mode
  cost: {at_most: 0.2} # control steps in violation; only the Lagrangian mode has a multiplier for it
multipliers: {caution: 5}
learning: {batch: 1024, epochs: 6, gae: 0.8, initial_std: 0.4}
