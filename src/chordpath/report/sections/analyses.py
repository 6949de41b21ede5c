"""What the analyses of a folder of unlabelled music hold."""

from collections.abc import Mapping

import pandas as pd

from chordpath.report.section import Section

COMMONEST = 12
CAPTIONS = {
    "keys": "The commonest keys, by time.",
    "numerals": "The commonest numerals of each mode, by time.",
    "progressions": "The commonest steps from one chord to the next.",
    "modulations": "Where changes of key go, as a degree of the key that they leave.",
}


def analyses_section(statistics: Mapping[str, pd.DataFrame], errors: list[str]) -> Section:
    section = Section("Analyses")
    section.text(
        f"Analysed into results/analyses: {len(statistics['pieces']):,} of "
        f"{len(statistics['pieces']) + len(errors):,} files. The whole tables are in results/statistics."
    )
    if errors:
        section.table(pd.DataFrame({"file and cause": errors}), "Files that could not be analysed.")
    section.table(statistics["pieces"], "Each piece, with its main key and how sure the model is.")
    for name, caption in CAPTIONS.items():
        table = statistics[name]
        if table.empty:
            continue
        if "mode" in table:
            section.table(table.groupby("mode").head(COMMONEST).sort_values("mode", kind="stable"), caption)
        else:
            section.table(table.head(COMMONEST), caption)
    return section
