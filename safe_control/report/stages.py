"""Lay out kept episodes for drawing: the scene, and each mode's path through it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from safe_control.evaluation.results import Method
from safe_control.report.charts import colour
from safe_control.report.tables import number

LEFT, TOP, SIZE, BOTTOM = 22, 42, 268, 24  # of the drawing within a panel, in pixels
MAX_ASPECT = 2.0


def stages(methods: Sequence[Method]) -> list[dict[str, Any]]:
    """The first held-out episodes, as each method's first run played them."""
    labels = [method.label for method in methods]
    runs = [method.results[0].episodes for method in methods]
    return [
        {
            "title": f"Episode {index + 1}",
            "period": traces[0]["period"],
            "panels": [
                {"label": label, "colour": colour(label, labels), "outcome": _outcome(run.records[index])}
                | _drawing(trace, _extent([trace for run in runs for trace in run.traces]))
                for label, run, trace in zip(labels, runs, traces, strict=True)
            ],
        }
        for index, traces in enumerate(zip(*(run.traces for run in runs), strict=True))
    ]


def _outcome(record: Mapping[str, float]) -> str:
    parts = ["success" if record["success"] else "failure"] if "success" in record else []
    parts += [f"{number(record['energy'])} J"] if "energy" in record else []
    if "violating_steps" in record:
        parts.append(
            f"{record['violating_steps']:.0f} violating steps" if record["violated"] else "no violation"
        )
    return ", ".join(parts)


def _extent(traces: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """The lower and upper corners of what must be seen: the bounds, and the paths that leave them."""
    corners = [np.reshape(trace["scene"]["bounds"], (2, 2)).T for trace in traces]
    points = np.vstack([*corners, *(trace["path"] for trace in traces)])
    reach = 0.25 * (corners[0][1] - corners[0][0])  # a runaway must not shrink the scene to a dot
    return np.clip([points.min(axis=0), points.max(axis=0)], corners[0][0] - reach, corners[0][1] + reach)


def _drawing(trace: Mapping[str, Any], extent: np.ndarray) -> dict[str, Any]:
    scene, span = trace["scene"], extent[1] - extent[0]
    height = SIZE * np.clip(span[1] / span[0], 1 / MAX_ASPECT, MAX_ASPECT)
    scale = np.array([SIZE, -height]) / span

    def place(points: Any) -> Any:
        return ((np.clip(points, *extent) - extent[0]) * scale + [LEFT, TOP + height]).round(1).tolist()

    def ellipse(x: float, y: float, radius: float) -> dict[str, float]:
        return dict(
            zip(("cx", "cy", "rx", "ry"), [*place([x, y]), *abs(radius * scale).round(1)], strict=True)
        )

    bounds = np.reshape(scene["bounds"], (2, 2))
    (left, bottom), (right, top) = place(bounds.T)
    return {
        "height": round(TOP + height + BOTTOM),
        "frame": {"x": left, "y": top, "width": round(right - left, 1), "height": round(bottom - top, 1)},
        "hazards": [ellipse(*hazard) for hazard in scene["hazards"]],
        "clearances": [
            ellipse(x, y, radius + scene.get("robot_radius", 0)) for x, y, radius in scene["hazards"]
        ],
        "goal": ellipse(*scene["goal"]),
        "axes": [
            f"{name}, {low:.3g} to {high:.3g}"
            for name, (low, high) in zip(scene["axes"], bounds, strict=True)
        ],
        "points": place(trace["path"]),
        "violations": trace["violations"],
    }
