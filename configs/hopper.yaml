# A task that we did not write: the least energy for a speed, without falling. Run it from the repository's root.
task: examples.hopper:MeteredHopper-v0
algorithm: sac # PPO settles for standing still, or for a lunge and a fall
mode: lagrangian
modes: [lagrangian] # a filter needs a model, and has none for contacts
seeds: [51, 52, 53] # not the seeds that these settings were tuned on
steps: 170000
episodes: 100
objective: {energy: -1, cost: -300} # or a fall would be a way to save energy
constraints:
  speed: {at_least: 0.6, guide: {reward: 1, speed: 100}, safety: false}
  cost: {at_most: 0.2} # the chance of a fall
multipliers: {gains: {ceiling: 5}}
learning: {hidden: [96, 96], discount: 0.98, epochs: 64}
