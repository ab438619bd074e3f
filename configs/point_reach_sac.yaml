task: PointReach
algorithm: sac
steps: 40000
constraints:
  energy: {at_most: 6.0}
  cost: {at_most: 0.2}
multipliers: {caution: 5}
learning: {batch: 512, epochs: 32}
