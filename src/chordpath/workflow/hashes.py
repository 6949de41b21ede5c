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
from importlib.machinery import PathFinder
from importlib.util import find_spec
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


_digest_of_code = cache(digest)


def combined(parts: Iterable[object]) -> str:
    """One short hash of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]


def code(script: str, *data: str) -> str:
    """A hash of scripts/SCRIPT.py, the modules and library versions behind it, and package data (globs)."""
    modules, libraries = dependencies(ROOT / "scripts" / f"{script}.py")
    files = [*modules, *(path for pattern in data for path in PACKAGE.glob(pattern))]
    return combined([sorted(map(_digest_of_code, files)), versions(libraries)])


def own_code(source: Path) -> str:
    """A hash of a user's module and of all that it imports: other files, and the versions of libraries."""
    modules, libraries = dependencies(source.resolve(), (source.resolve().parent, Path.cwd()))
    return combined([sorted(map(digest, modules)), versions(libraries)])


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """The versions of those libraries that are installed."""
    return {name: version for name in sorted(libraries) if (version := _version(name))}


def dependencies(source: Path, folders: tuple[Path, ...] = ()) -> tuple[set[Path], set[str]]:
    """The files that `source` reaches by imports, itself included, and the libraries.

    Those are the files of this package and, given the user's `folders`, all that are not installed.
    """
    files, libraries, waiting = {source}, set(), [source]
    while waiting:
        for level, module, name in _imports_of(importer := waiting.pop()):
            top = module.partition(".")[0]
            root: Path | None
            if level:
                root = importer.parents[min(level, len(importer.parents)) - 1]
            elif not (root := _root_of(top, folders)):
                libraries.add(top)
                continue
            # A package of ours counts only if a name is taken from its own file.
            found = [_file_of(root, f"{module}.{name}") or _file_of(root, module)]
            if found[0]:  # A lazy package imports nothing, but its stub says where each name lives.
                homes = (home for _, home, each in _imports_of(found[0].with_suffix(".pyi")) if each == name)
                found += [_file_of(root, f"{module}.{home}") for home in homes]
            found += [_file_of(root, top)] * (root != PACKAGE.parent)
            waiting += (new := set(filter(None, found)) - files)
            files |= new
    return files, libraries - sys.stdlib_module_names


@cache
def _root_of(top: str, folders: tuple[Path, ...]) -> Path | None:
    """The folder that holds a top-level module or package, unless that is a library."""
    if top == PACKAGE.name:
        return PACKAGE.parent
    if not folders or top in sys.stdlib_module_names:
        return None
    try:
        spec = PathFinder.find_spec(top, list(map(str, folders))) or find_spec(top)
    except ImportError, ValueError:
        return None
    place = spec and next(iter(spec.submodule_search_locations or [spec.origin or ""]))
    return Path(place).parent if place and not Path(place).parent.name.endswith("-packages") else None


@cache
def _version(library: str) -> str | None:
    try:
        return metadata.version(DISTRIBUTIONS.get(library, library))
    except metadata.PackageNotFoundError:
        return None


@cache
def _file_of(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", Path(f"{path}.py")) if file.is_file()), None)


@cache
def _imports_of(source: Path) -> list[tuple[int, str, str]]:
    """Each import's number of leading dots, module and name. A file that Python cannot read has none."""
    try:
        return list(_imports_in(ast.parse(source.read_bytes(), source)))
    except SyntaxError, ValueError, OSError:
        return []


def _imports_in(node: ast.AST) -> Iterator[tuple[int, str, str]]:
    if isinstance(node, ast.Import):
        yield from ((0, alias.name, "") for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((node.level, node.module or "", alias.name) for alias in node.names)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imports_in(child)
