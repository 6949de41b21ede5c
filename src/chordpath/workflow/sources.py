"""The corpora of config.yaml: where each one's files are, and which shards they make."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from chordpath import corpora
from chordpath.corpora.fetch import STAMP
from chordpath.corpora.music21_works import works
from chordpath.files import InputError, reading
from chordpath.workflow.patterns import matching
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
    def shards(self) -> dict[str, Shard[corpora.Entry]]:
        """Ask only when the folder is complete."""
        with reading(f"corpus {self.name}"):
            entries = corpora.find(self.settings["layout"], self.folder)
            if (results := Path("results").resolve()).is_relative_to(top := self.folder.resolve()):
                own = self.folder / results.relative_to(top)
                entries = [entry for entry in entries if not entry.files[0].is_relative_to(own)]
            chosen = self._chosen({entry.name for entry in entries})
        return plan(
            (each for each in entries if each.name in chosen), lambda each: each.files, self.shard_size
        )

    def check(self) -> None:
        """Name what is wrong as far as it shows before any job has run."""
        if "music21" in self.settings:
            with reading(f"corpus {self.name}"):
                self._chosen(set(self.works))
        elif "folder" in self.settings or (self.folder / STAMP).exists():
            _ = self.shards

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
        sources[name].check()
    return sources
