"""From episodes to the figures that `evaluate` prints."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from safe_control.evaluation.episodes import Episodes
from safe_control.evaluation.statistics import (
    Interval,
    bootstrap_interval,
    cvar,
    judge_limit,
    rate_interval,
    ratio_scores,
)
from safe_control.settings import Constraint

RATES = {"success_rate": "success", "violation_rate": "violated"}
LATENCY_QUANTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}


def estimate(episodes: Episodes, name: str) -> Interval | None:
    """The interval of a rate, or of the mean of one of the episodes' values. None if the env gives none."""
    if RATES.get(name, name) not in episodes:
        return None
    if name in RATES:
        return rate_interval(int(episodes[RATES[name]].sum()), len(episodes))
    return bootstrap_interval(episodes[name])


def summarise(episodes: Episodes, budgets: Mapping[str, Constraint]) -> dict[str, Any]:
    """Plain data, laid out in docs/evaluation.md. What the env does not give is None, never zero."""
    columns = {name: f"costs.{name}" for name in episodes.under("costs")}
    columns |= {"cost": "cost"} if "cost" in episodes else {}
    costs = {name: _plain(estimate(episodes, column)) for name, column in columns.items()}
    return {
        "episodes": len(episodes),
        **{name: _plain(estimate(episodes, name)) for name in ("return", *RATES, "length")},
        "energy": costs.get("energy"),
        "energy_per_success": _plain(energy_per_success(episodes)),
        "cost": costs.get("cost"),
        "costs": costs,
        "cvar": {name: _plain(bootstrap_interval(episodes[key], cvar)) for name, key in columns.items()},
        "violating_steps": int(episodes["violating_steps"].sum()) if "cost" in episodes else None,
        "time_unit": episodes.time_unit,
        "violations": violations(episodes),
        "filter": filter_activity(episodes),
        "budgets": {name: judge_limit(each, episodes[f"budgets.{name}"]) for name, each in budgets.items()},
    }


def energy_per_success(episodes: Episodes) -> Interval | None:
    """All the energy spent, failed episodes included, over the number of successes.

    Each bound takes the worse ends of both intervals, as failures are often the costly episodes.
    """
    energy, success = estimate(episodes, "energy"), estimate(episodes, "success_rate")
    if not energy or not success or not success.mean:
        return None
    return Interval(energy.mean / success.mean, energy.low / success.high, energy.high / success.low)


def violations(episodes: Episodes) -> dict[str, dict[str, Any]]:
    """For each constraint: how often it was broken, how deeply, for how long and how soon."""
    names = episodes.under("margins") or [name for name in episodes.under("costs") if name != "energy"]
    names = list(dict.fromkeys([*names, *episodes.under("first")])) or ["cost"] * ("cost" in episodes)
    found = {}
    for name in names:
        margins, durations, firsts = (
            episodes.present(f"{key}.{name}") for key in ("margins", "duration", "first")
        )
        found[name] = {
            "rate": _plain(rate_interval(len(firsts), len(episodes))),
            "smallest_margin": float(margins.min()) if len(margins) else None,
            "worst_depth": max(0.0, -float(margins.min())) if len(margins) else None,
            "duration": _spread(durations),
            "time_to_first": _spread(firsts),
        }
    return found


def filter_activity(episodes: Episodes) -> dict[str, Any] | None:
    if not episodes.under("filter"):
        return None
    steps = {
        status: episodes.present(f"filter.{status}").sum() for status in ("corrected", "relaxed", "fallback")
    }
    changed = episodes["length"] - [record.get("filter.unchanged", 0.0) for record in episodes.records]
    mean, low, high = bootstrap_interval(ratio_scores(changed, episodes["length"]))
    quantiles = LATENCY_QUANTILES if episodes.latencies else {}
    return {
        "intervention_rate": _plain(Interval(mean, max(low, 0.0), min(high, 1.0))),
        "steps": int(episodes["length"].sum()),
        **{status: int(count) for status, count in steps.items()},
        "latency_us": {name: round(episodes.latency(share), 1) for name, share in quantiles.items()} or None,
    }


def _spread(values: np.ndarray) -> dict[str, float] | None:
    if not len(values):
        return None
    return {"min": float(values.min()), "median": float(np.median(values)), "max": float(values.max())}


def _plain(interval: Interval | None) -> dict[str, float] | None:
    return None if interval is None else interval._asdict()
