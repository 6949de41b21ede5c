"""Labels in the syntax of the DCML corpora (Digital and Cognitive Musicology Lab, EPFL).

They stand inside a MuseScore file, or in a table of harmonies as ms3 extracts it.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from chordpath.files import InputError, reading
from chordpath.formats.labels.dcml_writer import harmony_of
from chordpath.formats.labels.statements import LabelFile, Statement, parse_key
from chordpath.formats.labels.tables import Row, Table
from chordpath.formats.labels.timeline import NeedsPieceError, Unit
from chordpath.music.degrees import DCML
from chordpath.music.label import CADENCES
from chordpath.music.numeral import parse_numeral, symbol, tonicized_key
from chordpath.music.piece import Piece
from chordpath.music.symbols import NO_CHORD, parse_symbol

HEADER = {"mc", "mc_onset", "globalkey", "localkey", "chord"}

_DEGREES = r"[#b]*[IViv]+(?:/[#b]*[IViv]+)*"
# A second reading follows a hyphen, but a hyphen inside brackets takes a tone away.
_LABEL = re.compile(
    rf"\.?(?:(?P<globalkey>[A-Ga-g][#b]*)\.)?(?:(?P<localkey>{_DEGREES})\.)?(?:{_DEGREES}\[)?"
    r"(?P<chord>(?:[^-(\[\]|{}\\]|\([^)]*\))*)\]?(?:\|(?P<cadence>[A-Z]+)[.\w]*)?"
    r"(?P<phraseend>\\+|\}\{|[{}])?(?:-.*)?"
)


def fraction(cell: str) -> float:
    """`1.5` or `3/2`."""
    above, _, below = cell.partition("/")
    try:
        number = float(above.replace(",", ".")) / float(below or 1)
    except ValueError, ZeroDivisionError:
        number = float("nan")
    if not abs(number) < 1e9:
        raise InputError(f"{cell[:40]!r} is not a number")
    return number


def read_table(table: Table, piece: Piece | Unit) -> LabelFile:
    """`mc` counts the measures as written, from 1; `mc_onset` is in whole notes."""
    # Where there are endings, `quarterbeats` leaves the first ones out.
    quarters = "quarterbeats_all_endings" if "quarterbeats_all_endings" in table.columns else "quarterbeats"
    if piece == "seconds" or (piece == "quarters" and not all(row.get(quarters) for _, row in table.rows)):
        raise NeedsPieceError("measure")
    statements, end = [], 0.0
    for place, row in table.rows:
        with reading(place):
            if isinstance(piece, Piece):
                count = fraction(row["mc"])
                if not 1 <= count <= len(piece.measures):
                    raise InputError(f"the piece has no measure with the count {row['mc']}")
                onset = float(piece.measures["onset"][int(count) - 1]) + 4 * fraction(row["mc_onset"])
            else:
                onset = fraction(row[quarters])
                end = max(end, onset + fraction(row.get("duration_qb") or "0"))
            statements.append(_statement(onset, row))
    return LabelFile(statements, end=end or float("inf"))


def is_dcml(first: str) -> bool:
    """Whether a score's first label opens with a key in this syntax, as `G.I` does."""
    return bool(re.match(r"\.?[A-Ga-g][#b]*\.", first))


def read_texts(texts: Iterable[tuple[str, float, str]]) -> LabelFile:
    """Labels such as `G.I{`, `V.V7/V` and `I|PAC}`, each with its place in words and its onset."""
    statements, keys = [], {"globalkey": "", "localkey": ""}
    for place, onset, text in texts:
        with reading(place):
            match = _LABEL.fullmatch(text.replace(" ", "")) if len(text) < 200 else None
            if not match:
                raise InputError(f"{text[:40]!r} is not a DCML label such as V7/V or I|PAC")
            row = match.groupdict("")
            if row["globalkey"]:
                keys = {"globalkey": row["globalkey"], "localkey": ""}
            keys["localkey"] = row["localkey"] or keys["localkey"]
            statements.append(_statement(onset, row | keys))
    return LabelFile(statements)


def _statement(onset: float, row: Row) -> Statement:
    cadence = row.get("cadence", "").partition(".")[0].upper()
    ends = row.get("phraseend", "").startswith(("}", "\\"))
    statement = Statement(onset, cadence=cadence if cadence in CADENCES else None, phrase_end=ends)
    if not row["chord"]:
        return statement
    key = parse_key(row["globalkey"])
    key = tonicized_key(row["localkey"].split("/"), key, DCML) if row["localkey"] else key
    if row["chord"].lower() in NO_CHORD:
        return statement._replace(key=key, no_chord=True)
    label = parse_numeral(row["chord"], key, DCML)
    # Our own tables have a symbol too, since this syntax has no sus chord and no bass outside the chord.
    with suppress(InputError):
        if (sign := row.get("symbol")) and sign != symbol(label) and (chord := parse_symbol(sign)):
            full = label._replace(root=chord.root, quality=chord.quality, bass=chord.bass)
            fuller = (label._replace(bass=chord.bass), chord._replace(added=())), (full, chord)
            for each, sound in fuller:
                if symbol(each, sound.added) == sign and harmony_of(each, sound.added).chord == row["chord"]:
                    return statement._replace(key=key, label=each, chord=sound if sound.added else None)
    return statement._replace(key=key, label=label)
