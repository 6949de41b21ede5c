"""Write api.md from the docstrings of the public names: `make api`."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from typing import Any

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

These are the public names of chordpath. Import each from the package that it is listed under, as in
`from chordpath import analyze`. Any other name may change between releases. To get started, see
[Analysing pieces](analyze.md#from-python).

`make api` writes this page from the docstrings, which `help()` shows too.
"""


def page() -> str:
    root = Path(import_module("chordpath").__path__[0])
    names = (".".join(file.relative_to(root.parent).parts[:-1]) for file in root.rglob("__init__.py"))
    packages = [package for package in map(import_module, sorted(names)) if _public(package)]
    contents = "\n".join(f"- [`{p.__name__}`](#{p.__name__.replace('.', '')})" for p in packages)
    blocks = [INTRODUCTION + "\n" + contents]
    for package in packages:
        blocks += [f"## {package.__name__}", inspect.getdoc(package).partition("\n\n")[0]]
        blocks += [block for name, value in _public(package).items() for block in _entry(name, value)]
    return "\n\n".join(blocks) + "\n"


def _public(package: Any) -> dict[str, Any]:
    names = sorted(getattr(package, "__all__", ()), key=str.lower)
    values = {name: getattr(__import__(package.__name__, fromlist=[name]), name) for name in names}
    return {name: value for name, value in values.items() if not hasattr(value, "__path__")}


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if not callable(value) and not inspect.ismodule(value):
        yield f"A constant of type `{type(value).__name__}`."
        return
    yield from _described(name, value)
    home = value.__name__ if inspect.ismodule(value) else value.__module__
    for member, inner in vars(value).items() if inspect.isclass(value) or inspect.ismodule(value) else ():
        is_property = isinstance(inner, property | cached_property)
        shown = inner if is_property else getattr(value, member, None)
        is_own = is_property or (callable(shown) and getattr(shown, "__module__", "") == home)
        if is_own and shown.__doc__ and not member.startswith("_"):
            yield from _described(f"{name}.{member}", shown)


def _described(name: str, value: Any) -> Iterator[str]:
    """The call without its types, and the docstring."""
    if callable(value) and not (inspect.isclass(value) and issubclass(value, Exception)):
        parameters = [
            each.replace(annotation=each.empty)
            for each in inspect.signature(value).parameters.values()
            if each.name != "self"
        ]
        name += re.sub(r"<[^<>]*>", "...", str(inspect.Signature(parameters)))
    yield f"**`{name}`**"
    text = inspect.cleandoc(value.__doc__ or "")
    if not text.startswith(f"{getattr(value, '__name__', '')}("):  # What Python gives a class that has none.
        yield from filter(None, _markdown(re.sub(r" *# doctest: .*", "", text)))


def _markdown(docstring: str) -> Iterator[str]:
    """In NumPy's style or Google's, a section's terms become a list, and its examples become code."""
    opening, *sections = re.split(r"^([A-Z]\w+)(?:\n-{3,}|:)\n", docstring, flags=re.MULTILINE)
    for heading, body in [("", opening), *zip(sections[::2], sections[1::2], strict=True)]:
        yield f"*{heading}*" * bool(heading)
        for paragraph in map(dedent, body.strip("\n").split("\n\n")):
            if paragraph.startswith(">>>"):
                yield f"```pycon\n{paragraph}\n```"
            elif heading and re.match(r"[\w*, ]+(: |( : .*)?\n    )", paragraph):
                listed = re.sub(r"^([\w*][\w*, ]*(?: : .*)?)(?:: |\n +)", r"- `\1`: ", paragraph, flags=re.M)
                yield re.sub(r"\n +", " ", listed)
            else:
                yield paragraph


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
