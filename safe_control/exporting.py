"""`export`: a policy as ONNX, with the settings of its task and filter as JSON."""

from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from safe_control.evaluation.subjects import open_subject
from safe_control.exported import MANIFEST
from safe_control.extras import optional
from safe_control.files import PathLike, claim_folder, write_atomically, write_json
from safe_control.mixture import Mixture
from safe_control.policy import OBSERVATION_CLIP, Policy


def export(
    policy: Any,
    out: PathLike | None = None,
    *,
    task: str | None = None,
    filter: Any = None,
    threshold: float | None = None,
) -> Path:
    """Write a run or a mixture to a new folder, and return it. `filter` is as in `evaluate`."""
    to_onnx = optional("safe_control.onnx_graph", "safe-control[onnx]").to_onnx
    subject = open_subject(policy, threshold=threshold)
    source = subject.source
    members, weights = (source.members, source.weights) if isinstance(source, Mixture) else ([source], [1.0])
    if not all(isinstance(member, Policy) for member in members):
        raise ValueError("only runs of safe-control, and mixtures of them, can be exported")
    trial = subject.trial(task, filter=filter)
    settings = trial.scenario.portable()
    trial.check()
    if settings["filter"] and not settings["filter"]["kind"]:  # the task's default may change some day
        with trial.scenario.rig() as (env, _):
            settings["filter"]["kind"] = getattr(env.unwrapped, "default_filter", None)

    models, described = dict[str, bytes](), []
    for number, (member, weight) in enumerate(zip(members, weights, strict=True)):
        suffix = f"-{number}" if len(members) > 1 else ""
        names = {"model": f"policy{suffix}.onnx", "sampler": f"sampler{suffix}.onnx"}
        models |= {name: to_onnx(member, sampling=role == "sampler") for role, name in names.items()}
        described.append({"weight": float(weight), **names, **_describe(member)})
    manifest = {
        "format": 1,
        "version": metadata.version("safe-control"),
        **{key: settings[key] for key in ("task", "task_options", "filter")},
        "constraints": {name: each.model_dump(exclude_none=True) for name, each in trial.budgets.items()},
        "policies": described,
    }

    folder = claim_folder(out, "export")
    for name, model in models.items():
        write_atomically(folder / name, model)
    write_json(folder / MANIFEST, manifest)
    return folder


def _describe(policy: Policy) -> dict[str, Any]:
    discrete = policy.distribution == "categorical"
    scaling = {"low": policy.low, "high": policy.high}
    scaling |= {} if discrete else dict(zip(("centre", "radius"), policy.scaling(), strict=True))
    return {
        "noise": "gumbel" if discrete else "standard_normal",
        "observation_normaliser": {
            "mean": policy.observation_mean.tolist(),
            "std": policy.observation_std.tolist(),
            "clip": OBSERVATION_CLIP,
        },
        "action_scaling": {"distribution": policy.distribution}
        | {
            name: np.where(np.isfinite(values), values, np.array(None)).tolist()
            for name, values in scaling.items()
        },
    }
