"""A mixture of policies, which draws one member for each episode.

Its folder holds mixture.json, with the weights and the task, and members.safetensors.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from safe_control.config import Config
from safe_control.files import PathLike, claim_folder, read_data, write_json
from safe_control.policy import Policy
from safe_control.tensors import read_tensors, write_tensors
from safe_filters.arrays import finite

FORMAT = 1


class Mixture:
    """Every expected return of a mixture is the weighted mean of its members'.

    `config` says which task and filter the members were trained for, if that is known.
    """

    def __init__(self, members: Sequence[Any], weights: ArrayLike, config: Config | None = None) -> None:
        shares = finite(weights, "a mixture's weights", (len(members),))
        if (shares < 0).any() or abs(shares.sum() - 1) > 1e-6:
            raise ValueError(f"a mixture's weights must be at least 0 and sum to 1, got {shares}")
        self.members = [member for member, share in zip(members, shares, strict=True) if share > 0]
        self.weights = shares[shares > 0] / shares.sum()
        self.config = config

    def draw(self, rng: np.random.Generator) -> Any:
        """The member to follow for one whole episode."""
        return self.members[rng.choice(len(self.members), p=self.weights)]

    def save(self, out: PathLike | None = None) -> Path:
        """Write a new folder. Members must be trained policies, or a CMDP's policies as tables or arrays."""
        for member in self.members:
            if not isinstance(member, Policy | dict | np.ndarray):
                raise ValueError(
                    f"cannot save a {type(member).__name__}: use run.policy(), a table or an array"
                )
        folder = claim_folder(out, "mixture")
        members = [
            {"network": vars(each)} if isinstance(each, Policy) else {"table": each} for each in self.members
        ]
        write_tensors(folder / "members.safetensors", "mixture", members)
        config = self.config and self.config.model_dump(mode="json")
        write_json(
            folder / "mixture.json", {"format": FORMAT, "weights": self.weights.tolist(), "config": config}
        )
        return folder

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        description = read_data(Path(folder, "mixture.json"))
        if not isinstance(description, dict) or description.get("format") != FORMAT:
            raise ValueError(f"{folder} is not a mixture of format {FORMAT}")
        stored = read_tensors(Path(folder, "members.safetensors"), "mixture")
        members = [Policy(**each["network"]) if "network" in each else each["table"] for each in stored]
        config = description.get("config")
        return cls(members, description.get("weights", []), config and Config.parse(config))
