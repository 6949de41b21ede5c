"""Models as JSON. A file with only `operators` and `initial` (and perhaps `sum`) is read too."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.oom.symbols import END, Marker

VERSION = 2  # It adds END. A model without that is still written as version 1.


class Stored(NamedTuple):
    operators: np.ndarray
    initial: np.ndarray
    sum: np.ndarray
    symbols: tuple
    floor: float
    novelty: float


def to_json(model: Stored) -> bytes:
    content = {
        "version": VERSION if END in model.symbols else 1,
        "symbols": [_symbol_to_json(symbol) for symbol in model.symbols],
        "floor": model.floor,
        "novelty": model.novelty,
        "sum": model.sum.tolist(),
        "initial": model.initial.tolist(),
        "operators": model.operators.tolist(),
    }
    return (json.dumps(content) + "\n").encode()


def read(path: str | Path) -> Stored:
    try:
        content = json.loads(Path(path).read_bytes())
        operators, initial = np.array(content["operators"], float), np.array(content["initial"], float)
        if content.get("version", 1) not in (1, VERSION):
            raise InputError(f"version {content['version']} of the model format; this reads up to {VERSION}")
        symbols = tuple(map(_symbol_from_json, content.get("symbols", ())))
        hash(symbols)
        weights = np.array(content.get("sum", np.ones(initial.size)), float)
        return Stored(
            operators,
            initial,
            weights,
            symbols,
            *(float(content.get(key, 0)) for key in ("floor", "novelty")),
        )
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"not an OOM file: it has no {error}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"not an OOM file: {error}") from error


def _symbol_to_json(symbol: Any) -> Any:
    match symbol:
        case np.generic():
            return _symbol_to_json(symbol.item())
        case str() | int() | float() | None:
            return symbol
        case Marker.END:
            return {"end": True}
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
        case {"end": True}:
            return END
        case {"bytes": digits}:
            return bytes.fromhex(digits)
    return value
