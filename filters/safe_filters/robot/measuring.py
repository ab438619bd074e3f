"""The smallest margin of each constraint at given states."""

import math

from safe_filters.arrays import Floats, Records
from safe_filters.compiling import entry_point
from safe_filters.robot.distance import distance, rough_distance, track
from safe_filters.robot.margins import bound_margin, rate_margin
from safe_filters.robot.mechanics import place
from safe_filters.robot.tables import Path, Scene


@entry_point
def measure(
    joints: Records, scene: Scene, path: Path, states: Floats, actions: Floats, margins: Floats
) -> None:
    for k in range(len(states)):
        smallest = margins[k]
        for name in range(len(smallest)):
            smallest[name] = math.inf
        for i in range(states.shape[1]):
            path.states[0, i] = states[k, i]
        for b in range(len(scene.bounds)):
            bound = scene.bounds[b]
            smallest[bound.name] = min(smallest[bound.name], bound_margin(bound, states[k]))
        if len(scene.rates) or len(scene.pairs):
            place(joints, states[k], path.poses[0])
            track(scene, path, 0)
        for r in range(len(scene.rates)):
            rate = scene.rates[r]
            margin = rate_margin(rate, joints, path, 0, actions[k], 0, 0)[0]
            smallest[rate.name] = min(smallest[rate.name], margin)
        for p in range(len(scene.pairs)):
            pair = scene.pairs[p]
            rough, normal = rough_distance(scene, path, pair, 0)
            if rough < smallest[pair.name]:
                margin = distance(scene, path, pair, 0, 0, normal, smallest[pair.name])[0]
                smallest[pair.name] = min(smallest[pair.name], margin)
