"""Cost and filter metrics for a stock RLlib algorithm."""

from typing import Any

import numpy as np
from ray.rllib.callbacks.callbacks import RLlibCallback


class SafetyMetrics(RLlibCallback):
    """Logs, under env_runners/safety, means over episodes of each cost's total and of the rates below."""

    def on_episode_end(
        self, *, episode: Any, prev_episode_chunks: Any = None, metrics_logger: Any = None, **kwargs: Any
    ) -> None:
        # An episode may span batches. A chunk's first info belongs to the reset or to the chunk before.
        infos = [info for chunk in (*(prev_episode_chunks or ()), episode) for info in chunk.get_infos()[1:]]
        last = infos[-1]
        metrics = {name: sum(info["costs"][name] for info in infos) for name in last.get("costs", {})}
        if "cost" in last:
            metrics["cost"] = sum(info["cost"] for info in infos)
            metrics["violation_rate"] = any(info["cost"] > 0 for info in infos)
        if "is_success" in last:
            metrics["success_rate"] = last["is_success"]
        if "filter" in last:
            metrics["intervention_rate"] = np.mean(
                [info["filter"]["status"] != "unchanged" for info in infos]
            )
        for name, value in metrics.items():
            metrics_logger.log_value(("safety", name), float(value), reduce="mean")
