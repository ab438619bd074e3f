# Climb to the goal between pillars. Hovering alone takes 21.6 J, and the climb about 10 more.
task: QuadrotorReach
modes: [unconstrained, lagrangian, filtered, combined]
seeds: [41, 42, 43, 44, 45] # not the seeds that these settings were tuned on
steps: 140000
episodes: 200
constraints:
  energy: {at_most: 36.0}
  cost: {at_most: 1.0}
multipliers: {caution: 3, gains: {kp: 0.15, ki: 0.08}}
learning: {discount: 0.97, gae: 0.8, initial_std: 0.4, entropy: 0.01, trust_region: 0.1}
