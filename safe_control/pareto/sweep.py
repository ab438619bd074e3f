"""The runs that trace a success-energy frontier."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from safe_control import training
from safe_control.comparison import open_study
from safe_control.config import Config, resolve
from safe_control.files import PathLike
from safe_control.progress import training_bars
from safe_control.runs import Run
from safe_control.settings import Fraction, Positive, Settings

SETTINGS = "sweep.json"
MODES = ("lagrangian", "filtered")
FLOORS = (0.4, 0.6, 0.8, 0.9, 0.98)


class Sweep(Settings):
    """Least energy above each of `floors` on success, or the config's objective within each energy budget."""

    floors: Annotated[tuple[Fraction, ...], Field(max_length=100)] = ()
    budgets: Annotated[tuple[Positive, ...], Field(max_length=100)] = ()
    conditioned: bool = False

    @model_validator(mode="after")
    def _one_range(self) -> Self:
        if self.floors and self.budgets:
            raise ValueError("give either floors or budgets, not both")
        if len(self.limits) < 2:
            raise ValueError(f"a frontier needs at least two different limits, not {self.limits}")
        return self

    @property
    def limits(self) -> list[float]:
        return sorted(set(self.budgets or self.floors or FLOORS))

    @property
    def signal(self) -> str:
        return "energy" if self.budgets else "success"

    def configs(self, config: Config) -> dict[str, Config]:
        """A config for each run, by its folder's name. Limits on success and energy give way to the sweep."""
        constraints = resolve(config.constraints).items()
        kept = {
            name: each.model_dump() for name, each in constraints if each.signal not in ("success", "energy")
        }
        side, changes = "at_most" if self.budgets else "at_least", dict[str, Any]()
        if not self.budgets:
            changes["objective"] = {"energy": -1.0}
        elif "energy" in config.objective:
            changes["objective"] = {"reward": 1.0}
        swept: dict[str, dict[str, Any]] = {f"{limit}": {side: limit} for limit in self.limits}
        if self.conditioned:
            changes["algorithm"] = "value_constrained"
            swept = {"conditioned": {side: self.limits[-1], "conditioned": (self.limits[0], self.limits[-1])}}
        return {
            f"{mode}-{label}": config.changed(mode=mode, constraints=kept | {self.signal: limit}, **changes)
            for mode in (config.modes if "modes" in config.model_fields_set else MODES)
            for label, limit in swept.items()
        }

    def train(
        self, config: Config, out: PathLike | None, resume: bool, address: str | None, progress: bool
    ) -> tuple[Path, list[Run]]:
        """Return the sweep's folder and its finished runs."""
        configs = self.configs(config)
        for each in {each.mode: each for each in configs.values()}.values():
            training.check(each.changed(objective={"success": 1.0, "energy": -1.0}))
        config = config.changed(modes=list(dict.fromkeys(each.mode for each in configs.values())))
        # Defaults depend on each run's objective, so the runs can be derived again only from what was given.
        given = config.model_dump(mode="json", exclude_unset=True, exclude={"resources"})
        settings = {"sweep": self.model_dump(mode="json"), "experiment": given}
        folder, _ = open_study(SETTINGS, config, settings, out, resume)
        with training_bars(configs, progress) as show:
            folders = [folder / name for name in configs]
            runs = training.train_many(
                list(configs.values()), folders, resume=resume, address=address, progress=show
            )
        return folder, runs
