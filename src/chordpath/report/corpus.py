"""What the corpus holds, and what was left out."""

from typing import Any

import pandas as pd

from chordpath.report.section import Section

FAULTS = {
    "unreadable": ("Files that could not be read.", []),
    "misaligned": (
        "Pieces whose labels do not fit their notes, and the bar where they go wrong. They are left out, "
        "unless they were named as test pieces.",
        ["alignment", "bar", "split"],
    ),
    "duplicate": ("Pieces left out because a held-out piece has the same music.", []),
}
SIZES = ["measures", "notes", "labels"]


def corpus_section(catalogue: list[dict[str, Any]], same_music: list[dict[str, Any]]) -> Section:
    """From the rows of catalogue.tsv and same_music.tsv."""
    pieces = pd.DataFrame(catalogue)
    pieces["alignment"] = pd.to_numeric(pieces["alignment"])
    used = pieces[pieces["split"] != ""].astype(dict.fromkeys(SIZES, int))
    faults = ", ".join(f"{(pieces['fault'] == fault).sum()} {fault}" for fault in FAULTS)

    section = Section("Corpus")
    section.text(
        f"Of {len(pieces):,} pieces, {len(used):,} are in use. Faults: {faults}. A piece's alignment, from 0 "
        "to 1, is how well its labels fit its notes. results/corpus/catalogue.tsv lists every piece."
    )
    groups = used.groupby(["corpus", "split"])
    totals = groups[SIZES].sum().assign(least_alignment=groups["alignment"].min())
    section.table(pd.concat([groups.size().rename("pieces"), totals], axis=1), "The pieces in use.")
    for fault, (caption, columns) in FAULTS.items():
        if len(found := pieces[pieces["fault"] == fault]):
            section.table(found[["name", *columns, "reason"]], caption)
    if same_music:
        pairs = pd.DataFrame(same_music).astype({"shared": float})
        section.table(pairs, "All pairs that hold the same music, with the share of melody in common.")
    return section
