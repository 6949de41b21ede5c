"""Read config.yaml, fill in its defaults and name what is wrong with it."""

import copy
import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from chordpath.files import InputError, reading
from chordpath.workflow import ROOT

type Config = dict[str, Any]
MAX_BYTES = 1_000_000
MAX_VALUES = 200_000  # With aliases expanded.
MAX_DEPTH = 20
SWEPT_IN_FULL = ("fine_tune", "epochs", "loss", "seed")
WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def schema() -> Config:
    """Each file of workflow/schemas describes the key that it is named after. `sweep` mirrors two."""
    files = sorted((ROOT / "workflow" / "schemas").glob("*.yaml"))
    sections = {file.stem: yaml.safe_load(file.read_bytes()) for file in files}
    full = {key: sections["full"]["properties"][key] for key in SWEPT_IN_FULL}
    sections["sweep"] = _lists_of(sections["train"]["properties"])
    sections["sweep"]["properties"]["full"] = _lists_of(full)
    return {"type": "object", "additionalProperties": False, "properties": sections, "required": ["corpora"]}


def _lists_of(settings: Config) -> Config:
    lists = {
        key: {"type": "array", "items": rule, "uniqueItems": True, "default": []}
        for key, rule in settings.items()
    }
    return {"type": "object", "additionalProperties": False, "properties": lists}


def load(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """The checked settings of a file, under those from the command line, with every default filled in."""
    if not path.exists() and not overrides:
        raise InputError(f"{path}: not found; `chordpath init .` writes one")
    with reading(path):
        written = _parse(path) if path.exists() else {}
    with reading(f"{path} with the command line's settings" if overrides else path):
        rules = schema()
        config = _completed(given := _merged(written, overrides or {}), rules)
        if faults := {_described(error) for error in Draft202012Validator(rules).iter_errors(config)}:
            raise InputError("; ".join(sorted(faults)[:5]))
    if "oom" not in given and not config["corpora"] and config["analyze"]["folder"]:
        config["oom"]["enabled"] = False  # Whoever only analyses a folder has not asked for experiments.
    return config


def _parse(path: Path) -> Config:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES:,} bytes")
    try:
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(
            f"line {error.problem_mark and error.problem_mark.line + 1}: {error.problem}"
        ) from error
    except yaml.YAMLError as error:
        raise InputError("is not UTF-8 text: save it as that") from error
    except RecursionError as error:
        raise InputError(f"is nested more than {MAX_DEPTH} deep") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError("holds no `key: value` settings")
    return _plain(root, iter(range(MAX_VALUES)))


def _plain(node: yaml.Node, budget: Iterator[int], depth: int = 0) -> Any:
    """Scalars stay text until the schema gives their type: YAML would read a folder named 010 as 8."""
    if depth > MAX_DEPTH or next(budget, None) is None:
        raise InputError(f"holds more than {MAX_VALUES:,} values or is nested more than {MAX_DEPTH} deep")
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, budget, depth + 1) for item in node.value]
    mapping = {}
    for key, value in node.value:
        if (name := str(key.value)) in mapping:
            raise InputError(f"line {key.start_mark.line + 1}: {name!r} is set twice")
        mapping[name] = _plain(value, budget, depth + 1)
    return mapping


def _merged(base: Any, changes: Any) -> Any:
    if isinstance(base, Mapping) and isinstance(changes, Mapping):
        return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}
    return changes


def _completed(value: Any, rules: Config) -> Any:
    """`value` in the type that its schema asks for, with the defaults of what it leaves out."""
    types = rules.get("type", [])
    types = [types] if isinstance(types, str) else types
    if value is None and types == ["object"]:
        value = {}
    if isinstance(value, Mapping):
        known = rules.get("properties", {})
        absent = {
            key: copy.deepcopy(rule.get("default"))
            for key, rule in known.items()
            if "default" in rule or rule.get("type") == "object"
        }
        other = rules["additionalProperties"] if isinstance(rules.get("additionalProperties"), dict) else {}
        return {key: _completed(item, known.get(key, other)) for key, item in {**absent, **value}.items()}
    if "array" in types and (value is not None or "null" not in types):
        items = value if isinstance(value, list) else [] if value is None else [value]
        return [_completed(item, rules.get("items", {})) for item in items]
    return _typed(value, types, rules.get("enum", [])) if isinstance(value, str) else value


def _typed(text: str, types: list[str], choices: list[Any]) -> Any:
    word = text.strip().lower()
    if "boolean" in types and word in WORDS:
        return WORDS[word]
    if "integer" in types or "number" in types:
        with suppress(ValueError):
            return int(word)
        with suppress(ValueError):
            if abs(number := float(word)) < float("inf"):
                return int(number) if "number" not in types and number.is_integer() else number
    return next((choice for choice in choices if str(choice).lower() == word), text)


def _described(error: ValidationError) -> str:
    place = ".".join(str(step + 1 if isinstance(step, int) else step) for step in error.absolute_path)
    rules: Any = error.schema
    instance: Any = error.instance
    cause = "has no value" if instance is None else error.message
    if error.validator == "additionalProperties":
        known = sorted(rules["properties"])
        key = next(key for key in instance if key not in known)
        close = difflib.get_close_matches(str(key).lower(), known, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(known)}"
        cause = f"unknown key {key!r} ({hint})"
    elif error.validator in ("pattern", "oneOf", "anyOf", "not") and "description" in rules:
        cause = f"expected {rules['description']}" + f", not {instance!r}" * (error.validator == "pattern")
    return f"{place}: {cause}" if place else cause


def named_sources(sources: Iterable[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """`clock`, `random_symbols4_dim7`, or a file's stem."""
    named: dict[str, dict[str, Any]] = {}
    for source in sources:
        settings = [f"{key}{source[key]}" for key in ("symbols", "dim", "seed", "angle") if key in source]
        name = re.sub(r"[^\w.-]", "_", Path(source.get("path", source["kind"])).stem)
        name = "_".join([name, *settings])
        named[f"{name}_{len(named) + 1}" if name in named else name] = source
    return named
