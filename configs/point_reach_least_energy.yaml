# The other form of the task: the least energy above a floor on success.
task: PointReach
steps: 120000
objective: {energy: -1}
constraints:
  success: {at_least: 0.9}
  cost: {at_most: 0.2}
multipliers: {caution: 3}
learning: {batch: 1024, epochs: 6, initial_std: 0.5}
