# Swing the Panda's tool past an obstacle, by joint velocity.
task: ArmReach
modes: [unconstrained, lagrangian, filtered, combined]
seeds: [41, 42, 43, 44, 45] # not the seeds that these settings were tuned on
steps: 40000
episodes: 200
constraints:
  energy: {at_most: 17.0}
  cost: {at_most: 0.5}
multipliers: {caution: 3, gains: {kp: 0.15, ki: 0.03}}
learning: {batch: 512, minibatch: 128, epochs: 6, gae: 0.8, initial_std: 0.3, trust_region: 0.06}
