# For `safe-control frontier`: the least energy above each of several floors on success.
task: PointReach
modes: [lagrangian, filtered]
steps: 80000
episodes: 1000
constraints:
  cost: {at_most: 0.2} # control steps in violation; only the Lagrangian mode has a multiplier for it
multipliers: {caution: 3}
learning: {batch: 1024, epochs: 6, gae: 0.8, initial_std: 0.4}
