"""Models as JSON. A file with only `operators` and `initial` (and perhaps `sum`) is version 1 too."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from chordpath.files import InputError, reading, replacing

if TYPE_CHECKING:
    from chordpath.oom.model import OOM

VERSION = 1


def save(
    path: str | Path, operators: np.ndarray, initial: np.ndarray, symbols: tuple, floor: float, novelty: float
) -> None:
    content = {
        "version": VERSION,
        "symbols": [_symbol_to_json(symbol) for symbol in symbols],
        "floor": floor,
        "novelty": novelty,
        "sum": [1.0] * len(initial),
        "initial": initial.tolist(),
        "operators": operators.tolist(),
    }
    with reading(path), replacing(path) as draft:
        draft.write_text(json.dumps(content) + "\n", encoding="utf-8")


def load(path: str | Path, build: Callable[..., "OOM"]) -> "OOM":
    with reading(path):
        try:
            content = json.loads(Path(path).read_bytes())
            operators, initial = content["operators"], content["initial"]
            if content.get("version", VERSION) != VERSION:
                raise InputError(f"version {content['version']} of the model format; this reads {VERSION}")
            model = build(
                operators,
                initial,
                content.get("sum", np.ones(len(initial))),
                symbols=[_symbol_from_json(symbol) for symbol in content.get("symbols", ())],
                floor=content.get("floor", 0.0),
                novelty=content.get("novelty", 0.0),
            )
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"not an OOM file: it has no {error}") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"not an OOM file: {error}") from error
        if not np.allclose([model.initial.sum(), *model.operator().sum(axis=0)], 1, atol=1e-3):
            raise InputError(
                "not an OOM: the initial state and each column of the summed operators must sum to 1"
            )
        return model


def _symbol_to_json(symbol: Any) -> Any:
    match symbol:
        case np.generic():
            return _symbol_to_json(symbol.item())
        case str() | int() | float() | None:
            return symbol
        case tuple():
            return [_symbol_to_json(part) for part in symbol]
        case frozenset():
            return {"set": sorted((_symbol_to_json(part) for part in symbol), key=repr)}
        case bytes():
            return {"bytes": symbol.hex()}
    raise InputError(f"the symbol {symbol!r} cannot be saved: use text, numbers, bytes, tuples or frozensets")


def _symbol_from_json(value: Any) -> Any:
    match value:
        case list():
            return tuple(map(_symbol_from_json, value))
        case {"set": parts}:
            return frozenset(map(_symbol_from_json, parts))
        case {"bytes": digits}:
            return bytes.fromhex(digits)
    return value
