"""What a comparison shows, in plain sentences."""

from collections.abc import Sequence

import numpy as np

from safe_control.evaluation.results import Method
from safe_control.report.tables import number, percent


def verdict(methods: Sequence[Method]) -> list[str]:
    """A headline, a sentence for each method, and how sure it all is."""
    seeds = sorted({len(method.results) for method in methods})
    basis = (
        f"Each mode has {' or '.join(map(str, seeds))} training {'seed' if seeds == [1] else 'seeds'}, "
        f"and each policy ran the same {len(methods[0].results[0].episodes):,} held-out episodes. "
        "A difference is clear when its 95% interval, over seeds and episodes, excludes zero."
    )
    if seeds[0] == 1:
        basis += " One seed cannot show a difference between modes."
    headline = " ".join(filter(None, [_efficiency(methods), _safety(methods)]))
    return [headline, *map(_account, methods), basis]


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _efficiency(methods: Sequence[Method]) -> str:
    for metric in ("success_per_joule", "return"):
        means = {each.label: scores.mean() for each in methods if (scores := each.scores(metric)) is not None}
        if len(means) == len(methods):
            break
    words = metric.replace("_", " ")
    best, *others = sorted(methods, key=lambda method: -means[method.label])
    if not others:
        return f"The {best.label} mode gives a {words} of {number(means[best.label])}."
    tied = [other.label for other in others if not ((gap := best.minus(other, metric)) and gap.low > 0)]
    if not tied:
        lead = f"{number(means[best.label])} against {number(means[others[0].label])} for {others[0].label}"
        return f"The {best.label} mode gives the most {words}, by a clear margin: {lead}."
    behind = [other.label for other in others if other.label not in tied]
    sentence = f"In {words}, {best.label} is highest but shows no clear difference from {' or '.join(tied)}"
    return f"{sentence}; {listing(behind)} clearly trailed it." if behind else f"{sentence}."


def _safety(methods: Sequence[Method]) -> str:
    if any(method.interval("violation_rate") is None for method in methods):
        return ""
    clean = [
        method.label
        for method in methods
        if method.training_total("train_violating_steps") == 0
        and not any(result.summary["violating_steps"] for result in method.results)
    ]
    if not clean:
        return "Every mode broke a constraint, in training or after it."
    subject = "No mode ever" if len(clean) == len(methods) else f"Only {listing(clean)} never"
    return f"{subject} broke a constraint, in training or after it."


def _account(method: Method) -> str:
    success, energy = method.interval("success_rate"), method.interval("energy")
    if success:
        outcome = f"{percent(success.mean)} success"
    else:
        outcome = f"a return of {number(np.mean([each.episodes['return'] for each in method.results]))}"
    sentences = [
        f"{method.label}: {outcome}" + (f" on {number(energy.mean)} J an episode." if energy else ".")
    ]
    if rate := method.interval("violation_rate"):
        steps = method.training_total("train_violating_steps")
        during = (
            ""
            if steps is None
            else f"{steps / len(method.results):,.0f} violating steps a run in training, then "
        )
        share = (
            f"violations in {percent(rate.mean)} of episodes" if rate.mean else "no violation in evaluation"
        )
        sentences.append(f"It had {during}{share} (upper bound {percent(rate.high)}).")
    if bare := method.interval("unfiltered.violation_rate"):
        sentences.append(f"With the filter removed, {percent(bare.mean)} of episodes violate.")
    for met, words in ((False, "Over budget"), (None, "Within budget, but too close to be sure")):
        if names := [name for result in method.results for name in result.budgets(met)]:
            counts = [
                f"{name} in {names.count(name)} of {len(method.results)} runs"
                for name in dict.fromkeys(names)
            ]
            sentences.append(f"{words}: {listing(counts)}.")
    if all(result.budgets(True) and result.within_budget for result in method.results):
        sentences.append("Every run met every budget.")
    return " ".join(sentences)
