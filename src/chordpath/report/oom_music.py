"""OOMs of the numeral sequences of each collection, beside an n-gram model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import pandas as pd

from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import numeral
from chordpath.oom.baselines import NGram
from chordpath.oom.events import Fingerprint, fingerprint
from chordpath.oom.learning import learn
from chordpath.oom.symbols import encode
from chordpath.report.oom_fingerprints import fingerprint_figure
from chordpath.report.section import Section

COLUMNS = ["collection", "pieces", "chords", "symbols", "dim", "oom_bits", "n", "ngram_bits", "better"]
FUNCTIONS = ("tonic", "dominant", "other")
HELD_OUT = 4  # Every fourth piece.
RARE = "rare"


class Study(NamedTuple):
    row: dict[str, Any]
    fingerprint: Fingerprint


def numeral_sequence(piece: LabelledPiece) -> list[str]:
    """The numerals in root position, without repetitions. A cadential six-four stays what it is."""
    labels = (span.label for span in piece.spans)
    numerals = (numeral(label if label.cadential else label._replace(bass=label.root)) for label in labels)
    return [text for text, _ in groupby(numerals)]


def study_collections(pieces: Iterable[LabelledPiece], limit: int) -> list[Study]:
    """The `limit` largest collections that have pieces enough, and all pieces together if that is more."""
    groups: dict[str, list[list[str]]] = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: (piece.collection, piece.name)):
        if piece.spans:
            groups[piece.collection or "no collection"].append(numeral_sequence(piece))
    names = sorted(groups, key=lambda name: -sum(map(len, groups[name])))
    chosen = [(name, groups[name]) for name in names if len(groups[name]) >= HELD_OUT][:limit]
    if len(groups) > 1 and sum(map(len, groups.values())) >= HELD_OUT:
        chosen.append(("all together", list(chain.from_iterable(groups.values()))))
    return [_study(name, sequences) for name, sequences in chosen]


def music_section(studies: Sequence[Study]) -> Section:
    section = Section("OOMs of numeral sequences")
    if not studies:
        section.text(f"This needs at least {HELD_OUT} labelled pieces.")
        return section
    table = pd.DataFrame([study.row for study in studies])
    section.text(
        "Each piece is the sequence of its reference numerals, without inversions. Every fourth piece is "
        "held out. The OOM predicts those better than the n-gram model in "
        f"{sum(table.better == 'OOM')} of {len(table)} rows."
    )
    section.table(
        table, "Held-out loss in bits a chord. The training pieces alone chose the dimension and n."
    )
    section.figure(
        fingerprint_figure({study.row["collection"]: study.fingerprint for study in studies}, FUNCTIONS),
        "Fingerprints. A dot is the OOM's state after a chord; the nearer a corner, the likelier the next "
        "chord is a tonic (I, i), a dominant (V, vii, the cadential six-four) or any other. Larger dots "
        "recur more often.",
    )
    return section


def _study(name: str, sequences: list[list[str]]) -> Study:
    held = [i % HELD_OUT == HELD_OUT - 1 for i in range(len(sequences))]
    counts = Counter(
        text for sequence, out in zip(sequences, held, strict=True) if not out for text in sequence
    )
    # Both models get one closed alphabet, so that their losses are code lengths for the same data.
    symbols = [*sorted(text for text, count in counts.most_common(200) if count >= 3), RARE]
    known = set(symbols)
    closed = [[text if text in known else RARE for text in sequence] for sequence in sequences]
    training, test = (
        encode([sequence for sequence, out in zip(closed, held, strict=True) if out == wanted], symbols)
        for wanted in (False, True)
    )
    model, rival = learn(training), NGram.fit(training)
    oom, ngram = model.log_loss(test), rival.log_loss(test)
    sizes = [len(sequences), sum(map(len, sequences)), len(symbols)]
    values = [name, *sizes, model.dim, oom, rival.n, ngram, "OOM" if oom < ngram else "n-gram"]
    events = [[(text,) for text in symbols if _function(text) == function] for function in FUNCTIONS]
    return Study(dict(zip(COLUMNS, values, strict=True)), fingerprint(model, closed, events=events))


def _function(text: str) -> str:
    if re.fullmatch(r"[Ii](maj|M)?7?", text):
        return "tonic"
    return "dominant" if re.fullmatch(r"(V\+?|#?vii(o|ø|/o))7?|Cad64", text) else "other"
