"""The names of the OOM experiments' sources. This is read with the rules, so it imports nothing heavy."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def named_sources(sources: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """`clock`, `random_symbols4_dim7`, or a file's stem."""
    named: dict[str, dict[str, Any]] = {}
    for source in sources:
        settings = [f"{key}{source[key]}" for key in ("symbols", "dim", "seed", "angle") if key in source]
        name = re.sub(r"[^\w.-]", "_", Path(source.get("path", source["kind"])).stem)
        name = "_".join([name, *settings])
        named[f"{name}_{len(named) + 1}" if name in named else name] = source
    return named
