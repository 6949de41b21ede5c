"""The trainings that config.yaml asks for: the main one, its folds, and each point of a sweep."""

import re
from itertools import product
from math import prod
from typing import Any, NamedTuple

from chordpath.files import InputError

MAIN = "models"
MAX_JOBS = 20_000


class Trial(NamedTuple):
    settings: dict[str, Any]  # The `train` section, with a sweep's changes.
    fitted_on: str  # Parts of the corpus, as `selection` names them.
    scored_on: str
    systems: list[str]
    adapted_on: str = ""

    @property
    def seeds(self) -> range:
        return range(self.settings["seed"], self.settings["seed"] + self.settings["restarts"])

    @property
    def of_one_restart(self) -> dict[str, Any]:
        """Asking for more restarts leaves those that are done as they are."""
        return {key: value for key, value in self.settings.items() if key not in ("seed", "restarts")}


def trials_of(config: dict[str, Any]) -> dict[str, Trial]:
    """Each trial by its folder under results/. Only the main one meets the test pieces."""
    train, full = config["train"], config["full"]
    sweep = {key: values for key, values in config["sweep"].items() if values}
    folds = [f"fold{number + 1}" for number in range(config["split"]["folds"])]
    if (
        prod(map(len, sweep.values())) * max(len(folds), 1) * max(sweep.get("restarts", [train["restarts"]]))
        > MAX_JOBS
    ):
        raise InputError(f"sweep, folds and restarts make more than {MAX_JOBS:,} training jobs")

    systems = ["adapted", "full"] * full["enabled"] + ["paper", "untrained", "music21"]
    trials = {
        MAIN: Trial(train, "training", "test", systems, "validation" if full["fit_scorer"] else "not test")
    }
    # A scorer fitted here has seen the pieces of every fold, so its folds would flatter it.
    systems = ["adapted", "full"] * (full["enabled"] and not full["fit_scorer"]) + ["paper"]
    trials |= {f"folds/{fold}": Trial(train, f"not {fold}", fold, systems, f"not {fold}") for fold in folds}
    for values in product(*sweep.values()) if sweep else ():
        changes = dict(zip(sweep, values, strict=True))
        point = re.sub(r"[^\w=,.-]", "-", ",".join(f"{key}={value}" for key, value in changes.items()))
        for part in folds or ["validation"]:
            fitted_on = f"not {part}" if folds else "training"
            trials[f"sweep/{point}/{part}"] = Trial(train | changes, fitted_on, part, ["paper"])
    return trials
