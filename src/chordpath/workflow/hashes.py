"""Hashes of files and of the code behind a script.

Snakemake watches neither imported modules nor a file that changes under an old date. It does watch a
rule's params, so the rules put these hashes there.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from chordpath.workflow import ROOT

PACKAGE = Path(__file__).resolve().parents[1]
DISTRIBUTIONS = {"yaml": "pyyaml"}  # Where a library is not installed under the name that it is imported by.


def digest(path: str | Path) -> str:
    """The SHA-256 of a file, or why it has none: the job that reads the file reports that."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return str(error.strerror)


def combined(parts: Iterable[object]) -> str:
    """One short hash of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]


def code(script: str, *data: str) -> str:
    """A hash of scripts/SCRIPT.py, the modules and library versions behind it, and package data (globs)."""
    modules, libraries = dependencies(ROOT / "scripts" / f"{script}.py")
    files = [*modules, *(path for pattern in data for path in PACKAGE.glob(pattern))]
    return combined([sorted(map(digest, files)), versions(libraries)])


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """The versions of those libraries that are installed."""
    return {name: version for name in sorted(libraries) if (version := _version(name))}


def dependencies(source: Path) -> tuple[set[Path], set[str]]:
    """The files of this package that `source` reaches by imports, itself included, and the libraries."""
    files, libraries, waiting = {source}, set(), [source]
    while waiting:
        for name in _imported(waiting.pop()):
            if name.partition(".")[0] != PACKAGE.name:
                libraries.add(name.partition(".")[0])
            elif (file := _file_of(name)) and file not in files:
                files.add(file)
                waiting.append(file)
    return files, libraries - sys.stdlib_module_names


@cache
def _version(library: str) -> str | None:
    try:
        return metadata.version(DISTRIBUTIONS.get(library, library))
    except metadata.PackageNotFoundError:
        return None


def _file_of(module: str) -> Path | None:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@cache
def _imported(source: Path) -> list[str]:
    return list(_imports_in(ast.parse(source.read_bytes(), source)))


def _imports_in(node: ast.AST) -> Iterator[str]:
    """Modules imported anywhere below `node`. A package counts only if a name is taken from its own file."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            yield submodule if _file_of(submodule) else str(node.module)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imports_in(child)
