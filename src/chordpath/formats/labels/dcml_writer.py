"""An analysis as a harmonies table in the DCML standard, with the columns that ms3 gives one."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from chordpath.formats.labels.analysis_table import rows, with_gaps
from chordpath.music.degrees import ROMAN, accidentals, in_scale
from chordpath.music.label import ADDED_TONES, AUGMENTED_SIXTHS, CHORD_TONES, Key, Label, Span
from chordpath.music.numeral import MINOR_THIRD, SIXTHS, TRIAD_FIGURES
from chordpath.music.piece import Piece

SEVENTHS = ("7", "65", "43", "2")
# Each quality's form, and the type of the triad or seventh chord that it is written as.
FORMS = {
    "maj": ("", "M"), "min": ("", "m"), "dim": ("o", "o"), "aug": ("+", "+"), "dom7": ("", "Mm7"),
    "min7": ("", "mm7"), "hdim7": ("%", "%7"), "dim7": ("o", "o7"), "maj7": ("M", "MM7"),
    "minmaj7": ("M", "mM7"), "aug7": ("+", "+7"), "sus2": ("", "M"), "sus4": ("", "M"),
    "dom7sus4": ("", "Mm7"), "maj6": ("", "M"), "min6": ("", "m"), "other": ("", "M"),
}  # fmt: skip
# The numeral, form and changes that an augmented sixth's name stands for, applied to the dominant.
SPECIAL = {"ger6": ("vii", "o", "b3"), "it6": ("vii", "o", "b3"), "fr6": ("V", "", "b5")}


class Harmony(NamedTuple):
    """The columns that describe a chord. Tones are fifths above the local tonic."""

    pedal: str
    chord: str
    special: str
    numeral: str
    form: str
    figbass: str
    changes: str
    relativeroot: str
    chord_type: str
    chord_tones: str
    added_tones: str
    root: str
    bass_note: str


NO_CHORD = Harmony(*[""] * len(Harmony._fields))._replace(chord="@none", numeral="@none")


def as_dcml(piece: Piece, spans: list[Span]) -> str:
    """The standard has one global key, so a later movement's key is a local one."""
    home, key, spans = spans[0].label.key, None, with_gaps(spans)
    table: list[Any] = []
    indices, _ = piece.locate(np.array([span.onset for span in spans]))
    for span, row, index, phrase in zip(
        spans, rows(piece, spans), indices.tolist(), _phrases(spans), strict=True
    ):
        measure, is_gap = piece.measures[index], span.given == "key"
        harmony = NO_CHORD if is_gap else harmony_of(span.label, span.added)
        local = _degree(span.label.key, home)
        is_restated = bool(table) and (span.label.key, row.movement) != (key, table[-1]["movement"])
        label = f"{home}." * (not table) + f"{local}." * is_restated
        label += f"{harmony.pedal}[{harmony.chord}]" if harmony.pedal else harmony.chord
        key, into = span.label.key, span.onset - measure["onset"]
        table.append(
            {
                "mc": index + 1,
                "mn": row.measure,
                "quarterbeats": _fraction(span.onset),
                "duration_qb": row.duration,
                "mc_onset": _fraction(into / 4),
                "mn_onset": _fraction((into + measure["offset"]) / 4),
                "timesig": f"{measure['numerator']}/{measure['denominator']}",
                "staff": 1,
                "voice": 1,
                "volta": measure["ending"] or "",
                "label": label + f"|{span.cadence}" * bool(span.cadence) + phrase,
                "globalkey": home,
                "localkey": local,
                **harmony._asdict(),
                "cadence": span.cadence,
                "phraseend": phrase,
                "globalkey_is_minor": int(home.minor),
                "localkey_is_minor": int(key.minor),
                "movement": row.movement,
                "symbol": "" if is_gap else row.symbol,
                "confidence": row.confidence,
                "cadence_confidence": row.cadence_confidence if span.cadence else "",
            }
        )
    return "".join("\t".join(map(str, cells)) + "\n" for cells in [table[0], *map(dict.values, table)])


def harmony_of(label: Label, added: tuple[str, ...] = ()) -> Harmony:
    """A bass that no figure can give is a pedal point under this one chord."""
    key, tones, special = label.tonicized, label.tones, ""
    if label.quality in ("maj6", "min6"):
        tones, added = tones[:3], ("6", *added)
    lowest = int(label.quality == "it6")  # A bare `It` is in first inversion.
    is_figured = label.bass in tones[lowest:]
    inversion = tones.index(label.bass) if is_figured else lowest
    pedal = "" if is_figured else _degree(Key(label.bass, False), label.key)
    root, figbass, extra = label.root, (SEVENTHS if tones[3:] else TRIAD_FIGURES)[inversion], []
    if label.quality in AUGMENTED_SIXTHS:
        special, degree, usual = SIXTHS[label.quality]
        tonic = root - degree
        key = Key(tonic, in_scale(tonic + MINOR_THIRD, label.key) == tonic + MINOR_THIRD)
        (numeral, form, changes), kind = SPECIAL[label.quality], special
        text = special + figbass * (inversion != usual)
    else:
        form, kind = FORMS[label.quality]
        numeral = _degree(Key(root, MINOR_THIRD in CHORD_TONES[label.quality]), key)
        extra = [(name, root + ADDED_TONES.get(name, 3)) for name in added if name[-1] != "5"]
        changes = _changes(label, added, extra)
        if label.cadential:
            root, numeral, form, figbass, changes, kind = label.bass, "V", "", "", "64", "M"
        text = numeral + form + figbass + f"({changes})" * bool(changes)
    target = "" if key == label.key or (special and key.tonic == label.key.tonic) else _degree(key, label.key)
    above = [tone - label.key.tonic for tone in (*tones[inversion:], *tones[:inversion])]
    return Harmony(
        pedal,
        text + f"/{target}" * bool(target),
        *(special, numeral, form, figbass, changes),
        "/".join(filter(None, ["V" * bool(special), target])),
        kind,
        ", ".join(map(str, above)),
        ", ".join(str(tone - label.key.tonic) for _, tone in reversed(extra)),
        str(root - label.key.tonic),
        str(above[0]),
    )


def _changes(label: Label, added: tuple[str, ...], extra: list[tuple[str, int]]) -> str:
    """Added and suspended tones, from the highest. Their accidentals alter the key's scale."""

    def signs(tone: int) -> str:
        return accidentals((tone - in_scale(tone, label.tonicized)) // 7)

    changes = [f"+{signs(tone)}{name.lstrip('b#')}" for name, tone in reversed(extra)]
    changes += [name for name in added if name[-1] == "5"]
    if label.quality == "other":
        return "-3" if "5" in added else "-5-3"
    if label.quality == "sus2":
        changes.append(f"^{signs(label.tones[1])}2")
    elif "sus4" in label.quality:  # A raised fourth would replace the fifth.
        fourth = signs(label.tones[1]) + "4"
        changes.append(f"+{fourth}-3" if "#" in fourth else fourth)
    return "".join(changes)


def _degree(triad: Key, key: Key) -> str:
    """In minor the degrees are those of the natural scale: the leading tone is `#vii`."""
    roman = ROMAN[(triad.tonic - key.tonic) * 4 % 7]
    signs = accidentals((triad.tonic - in_scale(triad.tonic, key)) // 7)
    return signs + (roman.lower() if triad.minor else roman)


def _phrases(spans: list[Span]) -> list[str]:
    """A brace closes each phrase. One opens it after the end before, or on that end if it has one label."""
    marks, start = [""] * len(spans), 0
    for end in (index for index, span in enumerate(spans) if span.phrase_end and index):
        marks[min(start, end - 1)] += "{"
        marks[end], start = "}", end + 1
    return marks


def _fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(10_080)
