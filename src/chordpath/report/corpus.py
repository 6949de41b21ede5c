"""What the corpus holds, and what was left out."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from chordpath.files import counted
from chordpath.report.section import Section

SIZES = ["measures", "notes", "labels"]


def corpus_section(
    catalogue: list[dict[str, Any]], same_music: list[dict[str, Any]], excluded: Mapping[str, str]
) -> Section:
    """From the rows of catalogue.tsv and same_music.tsv, and why other pieces were not even read."""
    pieces = pd.DataFrame(catalogue)
    pieces["alignment"] = pd.to_numeric(pieces["alignment"])
    used = pieces[pieces["split"] != ""].astype(dict.fromkeys(SIZES, int))
    unused = pieces[pieces["split"] == ""]

    section = Section("Corpus")
    if len(unused):
        faults = ", ".join(f"{count:,} {fault}" for fault, count in unused["fault"].value_counts().items())
        section.summary.append(
            f"{len(unused):,} of the corpus's {counted(len(pieces), 'piece')} could not be used ({faults}). "
            "The section “Corpus” gives each reason."
        )
    section.text(
        f"{len(used):,} of {counted(len(pieces), 'piece')} are in use. A piece's alignment, from 0 to 1, "
        "is how well its labels fit its notes. results/corpus/catalogue.tsv lists every piece."
    )
    groups = used.groupby(["corpus", "split"])
    totals = groups[SIZES].sum().assign(least_alignment=groups["alignment"].min())
    section.table(pd.concat([groups.size().rename("pieces"), totals], axis=1), "The pieces in use.")
    if len(unused) or excluded:
        names = pd.Series(list(excluded), list(excluded.values()), str).groupby(level=0).agg(", ".join)
        by_config = pd.DataFrame({"name": names, "fault": "excluded", "reason": names.index})
        listed = pd.concat(
            [unused[["name", "fault", "reason"]].sort_values("fault", kind="stable"), by_config]
        )
        section.table(listed.rename(columns={"fault": "why"}), "Every piece that is not used.")
    if len(doubtful := used[used["fault"] != ""]):
        caption = (
            "Pieces whose labels do not fit their notes. They stay, since they were named as test pieces."
        )
        section.table(doubtful[["name", "alignment", "reason"]], caption)
    if len(noted := used[used["notices"] != ""]):
        lines = "\n".join(noted["name"] + ": " + noted["notices"])
        section.listing(lines, f"What was guessed or left out in reading {counted(len(noted), 'piece')}")
    if same_music:
        pairs = pd.DataFrame(same_music).astype({"shared": float})
        section.table(pairs, "All pairs that hold the same music, with the share of melody in common.")
    return section
