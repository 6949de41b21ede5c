"""The record of what made a run's results."""

import platform
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from chordpath.workflow import ROOT
from chordpath.workflow.hashes import dependencies, versions
from chordpath.workflow.tables import read_json

FORMAT = 1


def environment() -> dict[str, str]:
    """The versions of Python, chordpath, Snakemake and every library that a script reaches."""
    libraries = {name for script in (ROOT / "scripts").glob("*.py") for name in dependencies(script)[1]}
    return {"python": platform.python_version(), **versions({"chordpath", "snakemake", *libraries})}


def record(
    made_with: Mapping[str, Any], indexes: Iterable[str | Path], files: Mapping[str, str]
) -> dict[str, Any]:
    """`made_with` has the config, versions and code; the other two have the inputs' hashes."""
    inputs = {
        file: sha for path in indexes for piece in read_json(path) for file, sha in piece["files"].items()
    }
    inputs = dict(sorted((inputs | dict(files)).items()))
    return {"format": FORMAT, **made_with, "seeds": _seeds(made_with["config"]), "inputs": inputs}


def _seeds(config: Mapping[str, Any]) -> dict[str, Any]:
    sections = {name: section for name, section in config.items() if isinstance(section, dict)}
    return {
        f"{name}.{key}": value
        for name, section in sections.items()
        for key, value in section.items()
        if "seed" in key and value != []
    }
