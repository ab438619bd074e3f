task: examples.hopper:MeteredHopper-v0
steps: 250000
objective: {energy: -1}
constraints:
  speed: {at_least: 0.5, guide: {reward: 1}, safety: false}
mode: unconstrained
learning: {batch: 2048, epochs: 8, initial_std: 0.4}
