# Drive to the goal between pillars.
task: CarReach
modes: [unconstrained, lagrangian, filtered, combined]
seeds: [41, 42, 43, 44, 45] # not the seeds that these settings were tuned on
steps: 60000
episodes: 200
constraints:
  energy: {at_most: 7.0}
  cost: {at_most: 0.3}
# With the default gains, the car learns to fear the pillars before it learns to pass them.
multipliers: {caution: 3, gains: {kp: 0.2, ki: 0.04}}
learning: {batch: 1024, epochs: 6, gae: 0.8, initial_std: 0.4, trust_region: 0.05}
