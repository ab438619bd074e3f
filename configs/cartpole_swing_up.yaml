# The main comparison on the cart-pole: swing up and hold, within the track and speed limits.
task: CartPoleSwingUp
modes: [unconstrained, lagrangian, filtered]
seeds: [0, 1, 2]
steps: 100000
episodes: 300
constraints:
  energy: {at_most: 12.0}
  cost: {at_most: 0.5}
multipliers: {caution: 2}
learning: {batch: 1280, epochs: 6, gae: 0.8, rate: 3e-3, initial_std: 0.4}
