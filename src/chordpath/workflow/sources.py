"""What config.yaml names: corpora, with the shards that they make, and the user's losses and models."""

import re
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

from chordpath import corpora
from chordpath.corpora.fetch import STAMP
from chordpath.corpora.music21_works import works
from chordpath.corpora.splits import matching
from chordpath.files import InputError, reading
from chordpath.workflow.hashes import PACKAGE, digest, own_code
from chordpath.workflow.shards import Shard, plan


@dataclass(frozen=True)
class Source:
    name: str
    settings: dict[str, Any]
    shard_size: int

    @property
    def folder(self) -> Path:
        """The user's own folder, or the one that a rule fills."""
        if "folder" in self.settings:
            return Path(self.settings["folder"]).expanduser()
        if "git" in self.settings:
            return Path("results/git", self.settings["commit"])
        return Path("results/music21", self.name)

    @property
    def lists(self) -> dict[str, list[str]]:
        return {split: self.settings[split] for split in ("validation", "test")}

    @cached_property
    def works(self) -> list[str]:
        return sorted(matching(works(), self.settings["music21"], "music21"))

    @cached_property
    def entries(self) -> list[corpora.Entry]:
        """Ask for these, and for what follows from them, only when the folder is complete."""
        entries = corpora.find(self.settings["layout"], self.folder)
        if (results := Path("results").resolve()).is_relative_to(top := self.folder.resolve()):
            own = self.folder / results.relative_to(top)
            return [entry for entry in entries if not entry.files[0].is_relative_to(own)]
        return entries

    @cached_property
    def names(self) -> set[str]:
        """Of the pieces that `include` and `exclude` leave."""
        with reading(f"corpus {self.name}"):
            return self._chosen(self._every_name)

    @cached_property
    def shards(self) -> dict[str, Shard[corpora.Entry]]:
        chosen = (each for each in self.entries if each.name in self.names)
        return plan(chosen, lambda each: each.files, self.shard_size)

    @property
    def excluded(self) -> dict[str, str]:
        """Why each of the other pieces is left out."""
        if not self.is_known:
            return {}
        listed = matching(self._every_name, self.settings["exclude"], "exclude")
        reasons = "config.yaml does not include it", "config.yaml lists it under exclude"
        return {f"{self.name}/{n}": reasons[n in listed] for n in sorted(self._every_name - self.names)}

    @property
    def is_known(self) -> bool:
        """Whether its pieces can be named before any job has run."""
        return "git" not in self.settings or (self.folder / STAMP).exists()

    @cached_property
    def _every_name(self) -> set[str]:
        return set(self.works) if "music21" in self.settings else {entry.name for entry in self.entries}

    def _chosen(self, names: set[str]) -> set[str]:
        included = matching(names, self.settings["include"] or ["*"], "include")
        chosen = included - matching(names, self.settings["exclude"], "exclude")
        if not chosen:
            raise InputError("exclude: leaves no piece")
        validation, test = (matching(chosen, patterns, split) for split, patterns in self.lists.items())
        if validation & test:
            raise InputError(f"{min(validation & test)!r} is listed under both validation and test")
        return chosen


def sources_of(config: dict[str, Any]) -> dict[str, Source]:
    """Each corpus, checked, by its name: the one given, or the last part of its folder or URL."""
    sources = {}
    for settings in config["corpora"]:
        place = Path(settings.get("folder") or settings.get("git") or "music21").name.removesuffix(".git")
        name = settings.get("name") or re.sub(r"\W+", "_", place) or "corpus"
        if name in sources:
            raise InputError(f"two corpora are named {name!r}: give one of them a `name`")
        sources[name] = Source(name, settings, config["shard_size"])
    names = {f"{key}/{name}" for key, source in sources.items() if source.is_known for name in source.names}
    if sources and all(source.is_known for source in sources.values()):
        matching(names, [config["train"]["pieces"], *config["sweep"]["pieces"]], "train.pieces")
        matching(names, config["full"]["favour"], "full.favour")
        matching(names, config["full"]["weights"], "full.weights")
        matching(names, chain(*config["full"]["styles"].values()), "full.styles")
    return sources


def user_files(config: dict[str, Any]) -> dict[str, str]:
    """A hash of what is behind each loss and model that config.yaml names, by that name."""
    _check_own_models(config)
    losses = {config["train"]["loss"], config["full"]["loss"]}
    losses.update(config["sweep"]["loss"], config["sweep"]["full"]["loss"])
    models = {config["full"]["model"], config["analyze"]["model"]}
    files = {name: _loss_file(name) for name in losses if ":" in name}
    files |= {name: model_file(name) for name in models if not made_by_a_rule(name)}
    for name, path in files.items():
        if not path.is_file():
            raise InputError(f"{name!r}: there is no file {path}")
    return {name: (own_code if name in losses else digest)(path) for name, path in sorted(files.items())}


def model_file(name: str) -> Path:
    shipped = PACKAGE / "models" / f"{name}.model"
    return shipped if name.isalpha() and shipped.exists() else Path(name).expanduser()


def made_by_a_rule(model: str) -> bool:
    return Path(model).expanduser().resolve().parent == Path("results/models").resolve()


def _check_own_models(config: dict[str, Any]) -> None:
    """A run replaces the files in results/models, so it must not need one that it cannot make."""
    start, analyser = config["full"]["model"], config["analyze"]["model"]
    if start == "paper":
        raise InputError("full.model: `paper` is not a full model")
    if made_by_a_rule(start):
        raise InputError(f"full.model: the run would replace {start}: copy it out of results/")
    if made_by_a_rule(analyser) and not config["corpora"]:
        raise InputError(
            f"analyze.model: with no corpus the run cannot make {analyser}: copy it out of results/"
        )


def _loss_file(name: str) -> Path:
    source = name.rpartition(":")[0]
    if source.endswith(".py"):
        return Path(source).expanduser()
    try:
        spec = find_spec(source)
    except ImportError, ValueError:
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"{name!r}: no module {source} is installed; for a file, write {source}.py")
    return Path(spec.origin)
