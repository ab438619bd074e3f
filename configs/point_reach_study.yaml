# The main comparison with all four modes, five seeds and a tighter budget.
task: PointReach
modes: [unconstrained, lagrangian, filtered, combined]
seeds: [41, 42, 43, 44, 45] # not the seeds that these settings were tuned on
steps: 80000
episodes: 200
constraints:
  energy: {at_most: 5.5}
  cost: {at_most: 0.2}
multipliers: {caution: 5}
learning: {batch: 1024, epochs: 6, gae: 0.8, initial_std: 0.4}
