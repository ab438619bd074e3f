task: PointReach
algorithm: rcpo
steps: 80000
constraints:
  energy: {at_most: 6.0}
  cost: {at_most: 0.2}
multipliers: {caution: 5}
learning: {batch: 1024, epochs: 6, gae: 0.8, initial_std: 0.4}
