"""A mixture of policies, which draws one member for each episode."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from safe_filters.arrays import finite


class Mixture:
    """Every expected return of a mixture is the weighted mean of its members'."""

    def __init__(self, members: Sequence[Any], weights: ArrayLike) -> None:
        shares = finite(weights, "a mixture's weights", (len(members),))
        if (shares < 0).any() or abs(shares.sum() - 1) > 1e-6:
            raise ValueError(f"a mixture's weights must be at least 0 and sum to 1, got {shares}")
        self.members = [member for member, share in zip(members, shares, strict=True) if share > 0]
        self.weights = shares[shares > 0] / shares.sum()
