"""The When in Rome layout: `Corpus/GENRE/COMPOSER/SET/PIECE/`, with `score.mxl` and `analysis.txt`."""

from pathlib import Path

from chordpath.corpora.entry import Entry, files_below


def find(folder: Path) -> list[Entry]:
    """Pieces whose score is kept in another repository are left out, as are second and automatic analyses."""
    entries = []
    for analysis in files_below(folder):
        score = analysis.with_name("score.mxl")
        if analysis.name == "analysis.txt" and score.exists():
            parts = analysis.parent.relative_to(folder).parts or (folder.resolve().name,)
            name = "/".join(parts).removeprefix("Corpus/")
            entries.append(Entry("when_in_rome", name, (score, analysis), parts[max(len(parts) - 3, 0)]))
    return entries
