"""The one entry to all learners."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.oom.counting import count, count_best
from chordpath.oom.events import Events
from chordpath.oom.holdout import Holdout, Judged
from chordpath.oom.model import OOM
from chordpath.oom.refinement import Refinement
from chordpath.oom.spectral import Spectrum
from chordpath.oom.strings import as_sequence, learn_strings, restarting
from chordpath.oom.symbols import END, MAX_SYMBOLS, Coded, encode, encode_strings

METHODS = ("best", "em", "spectral", "counting")
MAX_DIM = 256
MAX_ENTRIES = 10_000_000  # In all operators together.


def learn(
    sequence: Any,
    dim: int | None = None,
    *,
    whole: bool = False,
    method: str | None = None,
    events: Events | None = None,
    symbols: Iterable[Hashable] | None = None,
    seed: int = 0,
) -> OOM:
    """Learn a model of sequences, or of whole strings.

    Args:
        sequence: A string, list or array of hashable symbols, with None where one is missing. A list or
            generator of lists or arrays is many sequences, or a long one in chunks.
        dim: The most dimensions. By default, the fewest that predict as well as any more.
        whole: Take each item of `sequence` as a whole string, and learn where strings end too.
        method: "em" for operators without negative entries; "spectral"; "counting", the paper's; or by
            default "best": spectral or EM, whichever a hold-out prefers. For whole strings that is EM.
        events: The characteristic events of the counting method.
        symbols: The alphabet, if it holds symbols that the data does not.
        seed: The same seed gives the same model.

    >>> learn("abcabd" * 100).predict("dab")["c"] > 0.99
    True
    >>> words = learn(["the", "then", "the", "to"] * 50, whole=True)
    >>> round(words.probability("the"), 1), round(words.probability("th"), 1)
    (0.5, 0.0)
    """
    method = method or ("best" if events is None else "counting")
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if events is not None and method != "counting":
        raise InputError(f"events are for the counting method, not for {method!r}")
    coded = (encode_strings if whole else encode)(sequence, None if symbols is None else tuple(symbols))
    check_size(len(coded.symbols) if coded.codes.max() >= 0 else 0, dim)
    if not whole:
        return _learn(coded, dim, method, events, seed)
    if method in ("best", "em"):
        return learn_strings(coded, dim, seed)
    model = _learn(as_sequence(coded), dim, method, events, seed)
    return restarting(model, replace(model, initial=model.stationary).state([END]))


def check_size(symbols: int, dim: int | None) -> None:
    if dim is not None and not (isinstance(dim, Integral) and 1 <= dim <= MAX_DIM):
        raise InputError(f"dim must be a whole number from 1 to {MAX_DIM}, not {dim!r}")
    if not symbols:
        raise InputError("there are no symbols to learn from")
    if symbols > MAX_SYMBOLS:
        raise InputError(f"{symbols:,} symbols are more than the limit of {MAX_SYMBOLS:,}")
    if dim and symbols * dim**2 > MAX_ENTRIES:
        raise InputError(f"{symbols:,} symbols at dim {dim} pass the limit of {MAX_ENTRIES:,} entries")


def learn_by_em(coded: Coded, dim: int | None, seed: int, actions: int) -> OOM:
    """With several `actions`, it learns only which symbol follows within each action's group."""
    return _learn(coded, dim, "em", None, seed, actions)


def _learn(
    coded: Coded, dim: int | None, method: str, events: Events | None, seed: int, actions: int = 1
) -> OOM:
    if events is not None:
        return count(coded, dim, events=events)

    holdout = Holdout(coded)
    limit = int(dim or max(min(64, np.sqrt(len(coded.codes)) / 2, np.sqrt(400_000 / len(coded.symbols))), 1))
    if method == "counting":
        return count_best(holdout, dim or _spectral(holdout, limit, False)[0].model.dim)
    spectral, words = _spectral(holdout, limit, dim is not None)
    if method != "spectral":
        refinement = Refinement(holdout, seed, actions)
        search = refinement.of_dimension if dim else refinement.of_best_dimension
        free, (fit, refined) = search(spectral.model, limit)
        if not dim and fit.dim > spectral.model.dim:
            preferred = refined.clearly_beats(spectral)
        else:
            # If the hold-out is in doubt: a source that needs negative entries shows in EM's training loss.
            fits = holdout.training_loss(free.judged.model) < holdout.training_loss(spectral.model)
            preferred = refined.loss < spectral.loss or (fits and not spectral.clearly_beats(refined, 2))
        if preferred or method == "em":
            return refinement.finished(fit)
    spectrum = Spectrum(coded, spectral.model.dim, words)
    return _started(holdout, spectrum, spectral.model.dim, floor=holdout.final_floor(spectral.model))


def _spectral(holdout: Holdout, limit: int, exactly: bool) -> tuple[Judged, int]:
    """The best spectral estimate, and its number of words: few suit faint signals, many a long memory."""
    most = int(np.clip(1.7 * np.sqrt(len(holdout.training.codes)), 2 * limit, 1000))
    tried = []
    for words in (most // 5 + limit, most):
        spectrum = Spectrum(holdout.training, limit, words)
        best = holdout.judge(_started(holdout, spectrum, limit if exactly else 1))
        dim, misses = best.model.dim, 0
        while dim < len(spectrum.values) and misses < 4:
            dim += 1 + dim // 8
            rival = holdout.judge(_started(holdout, spectrum, dim))
            best, misses = (rival, 0) if rival.clearly_beats(best) else (best, misses + 1)
        tried.append((best, words))
    best, words = min(tried, key=lambda pair: pair[0].loss)
    return holdout.floored(best.model), words


def _started(holdout: Holdout, spectrum: Spectrum, dim: int, **changes: Any) -> OOM:
    model, initial = spectrum.model(dim)
    return holdout.started(replace(model, **changes), initial)
