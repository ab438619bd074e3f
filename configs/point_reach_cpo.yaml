task: PointReach
algorithm: cpo
steps: 120000
constraints:
  energy: {at_most: 6.0}
  cost: {at_most: 0.2}
multipliers: {caution: 5}
learning: {batch: 1024, gae: 0.8, initial_std: 0.4, trust_region: 0.03}
