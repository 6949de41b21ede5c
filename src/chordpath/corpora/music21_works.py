"""The analysed works that music21 ships, written out as pairs of MIDI and RomanText: a corpus with no download.

The analyses of Bach's chorales and Monteverdi's madrigals are by Dmitri Tymoczko and the analysts and
proofreaders that each file names.
"""

import re
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from chordpath.corpora import alignment
from chordpath.files import InputError, replacing
from chordpath.formats.labels import read_labels
from chordpath.formats.midi_writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.music.labelled import LabelledPiece


def works() -> Iterator[tuple[str, Path, Path]]:
    """The name, score and analysis of each work."""
    corpus = Path(find_spec("music21").origin).with_name("corpus")  # type: ignore[union-attr, arg-type]
    for analysis in sorted(corpus.glob("bach/choraleAnalyses/*.rntxt")):
        catalogue_number = re.findall(r"BWV: *([\d.]+)", analysis.read_text(encoding="utf-8"))[0]
        yield f"chorales/{analysis.stem}", corpus / "bach" / f"bwv{catalogue_number}.mxl", analysis
    for analysis in sorted(corpus.glob("monteverdi/*.rntxt")):
        yield f"monteverdi/{analysis.stem}", analysis.with_suffix(".mxl"), analysis


def export(folder: str | Path) -> dict[str, str]:
    """Write the works whose labels fit their notes throughout. Returns the others, each with the reason."""
    left_out = {}
    for name, score, analysis in works():
        try:
            piece = read_piece(score)
            fault = alignment.check(LabelledPiece(name, piece, read_labels(analysis, piece))).reason
        except InputError as error:
            fault = str(error).removeprefix(f"{analysis}: ")
        if fault:
            left_out[name] = fault
            continue
        write_piece(piece, Path(folder, f"{name}.mid"))
        with replacing(Path(folder, f"{name}.rntxt")) as draft:
            shutil.copyfile(analysis, draft)
    return left_out
