"""The trainings that config.yaml asks for: the main one, its folds, sweeps, and the learning curve."""

import re
import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from math import prod
from typing import Any, NamedTuple

from chordpath.files import InputError

MAIN = "models"
MAX_JOBS = 20_000

type Settings = dict[str, Any]


class Trial(NamedTuple):
    train: Settings  # The sections of config.yaml, with a sweep's changes.
    full: Settings
    held_out: str  # The part of the corpus that it is scored on: test, validation or a fold.
    systems: list[str]
    setting: str = ""  # What the scores call a point of a sweep or of the learning curve.
    size: int | None = None  # Of the corpus, on the learning curve.

    @property
    def fitted_on(self) -> str:
        """The part that the paper's model is trained on."""
        return f"not {self.held_out}" if self.held_out.startswith("fold") else "training"

    @property
    def seeds(self) -> range:
        return range(self.train["seed"], self.train["seed"] + self.train["restarts"])

    @property
    def of_one_restart(self) -> Settings:
        """Asking for more restarts leaves those that are done as they are."""
        return {key: value for key, value in self.train.items() if key not in ("seed", "restarts")}

    @property
    def division(self) -> Settings:
        """The arguments of `selection.divided`."""
        return {"held_out": self.held_out, "size": self.size, "seed": self.full["seed"]}


def trials_of(config: Settings) -> dict[str, Trial]:
    """Each trial by its folder under results/. No sweep meets the test pieces."""
    train, full = config["train"], config["full"]
    sweep = {key: values for key, values in config["sweep"].items() if values and key != "full"}
    full_sweep = {key: values for key, values in config["sweep"]["full"].items() if values}
    folds = [f"fold{number + 1}" for number in range(config["split"]["folds"])]
    restarts = max(sweep.get("restarts", [train["restarts"]]))
    points = prod(map(len, sweep.values())) * restarts + prod(map(len, full_sweep.values()))
    if (points + len(full["learning_curve"])) * max(len(folds), 1) > MAX_JOBS:
        raise InputError(f"sweep, folds and restarts make more than {MAX_JOBS:,} training jobs")
    _check(full, full_sweep)

    systems = ["adapted", "full"] * full["enabled"] + ["paper", "untrained", "music21"]
    trials = {MAIN: Trial(train, full, "test", systems)}
    # A scorer fitted here has seen the pieces of every fold, so its folds would flatter it.
    systems = ["adapted", "full"] * (full["enabled"] and not full["fit_scorer"]) + ["paper"]
    trials |= {f"folds/{fold}": Trial(train, full, fold, systems) for fold in folds}
    for part in folds or ["validation"]:
        for point, changes in _points(sweep, ""):
            trials[f"sweep/{point}/{part}"] = Trial(train | changes, full, part, ["paper"], point)
        for point, changes in _points(full_sweep, "full."):
            trials[f"sweep/{point}/{part}"] = Trial(train, full | changes, part, ["adapted"], point)
    tested = config["split"]["test"] or any(corpus["test"] for corpus in config["corpora"])
    for size, part in product(sorted(full["learning_curve"]), folds if folds and not tested else ["test"]):
        trials[f"curve/{size}/{part}"] = Trial(train, full, part, ["adapted"], f"pieces={size}", size)
    return trials


def _points(sweep: dict[str, list[Any]], prefix: str) -> Iterator[tuple[str, Settings]]:
    for values in product(*sweep.values()) if sweep else ():
        changes = dict(zip(sweep, values, strict=True))
        words = (
            f"{prefix}{key}={str(v).lower() if isinstance(v, bool) else v}" for key, v in changes.items()
        )
        yield re.sub(r"[^\w=,.-]", "-", ",".join(words)), changes


def _check(full: Settings, sweep: dict[str, list[Any]]) -> None:
    further = {f"full.{key}": full[key] for key in ("fine_tune", "learning_curve")} | {"sweep.full": sweep}
    for name in filter(further.get, further):
        if not full["enabled"] or full["fit_scorer"]:
            setting = "fit_scorer: true" if full["enabled"] else "enabled: false"
            raise InputError(f"{name} trains the starting model further, which `{setting}` rules out")
    if "epochs" in sweep and not any(sweep.get("fine_tune", [full["fine_tune"]])):
        raise InputError("sweep.full.epochs changes nothing without `fine_tune: true`")
    tunes = any([full["fine_tune"], *sweep.get("fine_tune", [])])
    if (full["fit_scorer"] or tunes) and not all(map(find_spec, ("torch", "onnx"))):
        command = shlex.join([sys.executable, "-m", "pip", "install", "chordpath[train]"])
        name = "fine_tune" if tunes else "fit_scorer"
        raise InputError(f"full.{name} needs the `train` extra, which this installs: {command}")
