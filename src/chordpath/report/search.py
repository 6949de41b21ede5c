"""Find a progression in pieces or in saved analyses.

A pattern is a row of terms, each of which takes one chord or several equal ones in a row:

- a numeral or a chord symbol, in just that inversion: `ii65`, `V7/V`, `Dm7`, `G/B`;
- the same with a star, in any inversion: `V7*`. A starred triad takes the seventh chords on it too;
- choices, as `IV|ii6`;
- a cadence, which arrives on the chord before it in the pattern or on the next: `V7 I PAC`, `V7 PAC`;
- `?` for any one chord, and `*` for as few chords as it takes.

The numerals of a match are all in one key.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from chordpath.files import InputError
from chordpath.formats.labels.analysis_table import printable
from chordpath.music.label import CADENCES, CHORD_TONES, Chord, Key, Label
from chordpath.music.numeral import parse_numeral
from chordpath.music.symbols import parse_symbol
from chordpath.report.analyses import Reading, Rows, analyses_in

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_TERMS = 100
SHOWN_CHORDS = 12
CHORD_TERMS = ("numeral", "symbol")
ANY_KEY = Key(0, False)
# A hyphen parts chords as in ii-V-I, unless it is a chord's own as in C-7 and V/-VI.
BETWEEN_TERMS = re.compile(r"[\s,\u2013\u2014\u2192]+|(?<=[^\s/|])->?(?=[b#]?[IViv]|[A-HNP?*])")


class Match(NamedTuple):
    piece: str
    bar: int
    beat: float
    key: str
    numerals: str
    symbols: str
    cadence: str  # That arrives on the last chord.
    movement: int
    seconds: float


class Term(NamedTuple):
    kind: str  # numeral, symbol, cadence, ? or *
    takes: Callable[[Reading], bool] = lambda chord: True


def search(
    pattern: str, paths: str | Path | Iterable[str | Path], *, any_inversion: bool = False, **options: Any
) -> "DataFrame":
    """Find a progression in pieces, in saved analyses, or in folders of either.

    Parameters
    ----------
    pattern : str
        Numerals, chord symbols, cadences and wildcards: `"ii65 V7 I"`, `"Dm7 ? C"`, `"N6 * V* PAC"`.
    paths : path or paths
        A piece is analysed first, unless the same folder holds its saved analysis or its labels.
    any_inversion : bool
        Read every chord of the pattern as if it had a star.
    **options
        Those of `chordpath.analyze`, such as `model`.

    Returns
    -------
    DataFrame
        A row for each match: `piece`, `bar`, `beat`, `key`, `numerals`, `symbols`, `cadence`, `movement` and
        `seconds`. A file that cannot be read gives a warning, and stops nothing.

    Examples
    --------
    >>> found = search("ii* V* I PAC", "results/analyses")
    >>> found.groupby("piece").size()
    """
    import warnings

    from pandas import DataFrame

    def warn(line: str) -> None:
        warnings.warn(line, stacklevel=2)

    paths = [paths] if isinstance(paths, str | Path) else paths
    found = matches_by_piece(terms_of(pattern, any_inversion), paths, warn, lambda line: None, **options)
    matches = [match for piece in found for match in piece]
    return DataFrame(matches, columns=Match._fields).astype(Match.__annotations__)


def matches_by_piece(
    terms: list[Term],
    paths: Iterable[str | Path],
    on_error: Callable[[str], None],
    on_notice: Callable[[str], None],
    **options: Any,
) -> Iterator[list[Match]]:
    for name, rows in analyses_in(paths, on_error=on_error, on_notice=on_notice, **options):
        try:
            yield list(_matches_in(printable(name), rows, terms))
        except InputError as error:
            on_error(f"{name}: {error}")


def terms_of(pattern: str, any_inversion: bool = False) -> list[Term]:
    words = [word for word in BETWEEN_TERMS.split(pattern) if word.strip("|->")]
    terms = [_term(word, any_inversion) for word in words[: MAX_TERMS + 1]]
    while terms and terms[0].kind == "*":
        del terms[0]
    if not 0 < len(terms) <= MAX_TERMS:
        raise InputError(f'a pattern needs from 1 to {MAX_TERMS} chords, such as "ii65 V7 I"')
    return terms


def _term(word: str, any_inversion: bool) -> Term:
    if word in ("?", "*"):
        return Term(word)
    choices = [_choice(text.strip("*"), any_inversion or "*" in text) for text in word.split("|") if text]
    kinds = {choice.kind for choice in choices}
    if len(kinds) > 1:
        raise InputError(f"the choices of {word!r} must be all numerals, all symbols or all cadences")
    return Term(kinds.pop(), cache(lambda chord: any(choice.takes(chord) for choice in choices)))


def _choice(text: str, starred: bool) -> Term:
    if text.upper() in (*CADENCES, "CADENCE"):
        kinds = [text.upper()] if text.upper() in CADENCES else CADENCES
        return Term("cadence", lambda chord: chord.cadence in kinds)
    text = text.replace("*", "")  # Also from V*/V.
    try:
        parse_numeral(text, ANY_KEY)
    except InputError:
        with suppress(InputError):
            if wanted := parse_symbol(text):
                return Term("symbol", partial(_is_symbol, wanted, starred=starred))
        raise InputError(
            f"{text[:50]!r} is not a numeral, a chord symbol, a cadence ({', '.join(CADENCES)}), ? or *"
        ) from None
    return Term(
        "numeral", lambda chord: _is_numeral(parse_numeral(text, chord.label.key), chord.label, starred)
    )


def _is_numeral(wanted: Label, label: Label, starred: bool) -> bool:
    """`I64` finds a cadential six-four, but `Cad64` finds no other, and neither does a starred tonic."""
    if wanted.cadential > label.cadential or (starred and wanted.cadential != label.cadential):
        return False
    return wanted.tonicized == label.tonicized and _is_chord(wanted, label, starred)


def _is_symbol(wanted: Chord, chord: Reading, starred: bool) -> bool:
    """`G7` finds `G9` too."""
    return set(wanted.added) <= set(chord.sound.added) and _is_chord(wanted, chord.sound, starred)


def _is_chord(wanted: Label | Chord, found: Label | Chord, starred: bool) -> bool:
    if (wanted.root - found.root) % 12:
        return False
    if starred:
        tones = CHORD_TONES[wanted.quality]
        return wanted.quality == found.quality or (
            len(tones) == 3 and tones == CHORD_TONES[found.quality][:3]
        )
    return wanted.quality == found.quality and (wanted.bass - found.bass) % 12 == 0


def _matches_in(name: str, rows: Rows, terms: list[Term]) -> Iterator[Match]:
    """The shortest match from each place where one starts. Matches may overlap."""
    chords, columns = rows.chords, rows.columns
    kinds = list(dict.fromkeys(chords))
    if not all(any(map(term.takes, kinds)) for term in terms):
        return
    movements = np.zeros(len(chords), int)
    for number, (start, stop) in enumerate(rows.movements(), 1):
        movements[start:stop] = number
    in_one_key = any(term.kind == "numeral" for term in terms)
    keys = np.array([chord.key if in_one_key else "" for chord in chords])
    joined = np.r_[False, (keys[1:] == keys[:-1]) & (movements[1:] == movements[:-1])]
    takes = [np.fromiter(map(term.takes, chords), bool, len(chords)) for term in terms]
    for start, stop in _places([term.kind for term in terms], takes, joined):
        found = chords[start : min(stop, start + SHOWN_CHORDS)]
        more = " ..." * (stop - start > SHOWN_CHORDS)
        yield Match(
            name,
            int(rows.number("measure", start)),
            rows.number("beat", start),
            found[0].key,
            _numerals(found) + more,
            " ".join(chord.symbol for chord in found) + more,
            chords[stop - 1].cadence,
            int(rows.number("movement", start)) if "movement" in columns else 1,
            rows.number("seconds", start),
        )


def _numerals(chords: list[Reading]) -> str:
    before = [chords[0], *chords]
    return " ".join(
        f"{this.key}: " * (this.key != last.key) + this.numeral
        for last, this in zip(before, chords, strict=False)
    )


def _places(kinds: list[str], takes: list[np.ndarray], joined: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first row of each match, and the row after its last. Linear in the rows, whatever the pattern.

    `takes` says which rows each term takes, and `joined` which may follow the row before them in a match.
    From the last term back, `stops[i]` is where the rest of the pattern ends soonest if row i is taken.
    """
    count = len(joined)
    never = count + 1
    stops = np.arange(1, count + 1)
    for number, (kind, taken) in reversed(list(enumerate(zip(kinds, takes, strict=True)))):
        if kind == "*":
            stops = _least_ahead(stops, joined)
            continue
        here = np.where(taken, stops, never)
        if kind in CHORD_TERMS:
            runs = joined & taken & np.r_[False, taken[:-1]]
            here = _least_ahead(here, runs)
        if number:
            following = np.r_[np.where(joined, here, never)[1:], never]
            same_chord = kind == "cadence" and kinds[number - 1] in CHORD_TERMS
            stops = np.minimum(here, following) if same_chord else following
    if kinds[0] in CHORD_TERMS:
        here[runs] = never  # A run of equal chords starts one match.
    starts = np.flatnonzero(here < never)
    if "*" in kinds:  # Of those that reach the same end, the last to start.
        starts = starts[np.diff(here[starts], append=never) != 0]
    return zip(starts.tolist(), here[starts].tolist(), strict=True)


def _least_ahead(values: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """For each row, the least value from there to the end of its run of joined rows."""
    offsets = np.cumsum(~joined) * (len(values) + 2)
    return np.minimum.accumulate((values + offsets)[::-1])[::-1] - offsets
