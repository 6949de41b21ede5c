"""What made the results."""

from collections.abc import Mapping
from typing import Any

import yaml

from chordpath.report.section import Section

LISTINGS = {
    "config": "Settings",
    "seeds": "Seeds",
    "versions": "Versions",
    "code": "Hash of each rule's code",
}


def provenance_section(record: Mapping[str, Any]) -> Section:
    section = Section("Provenance")
    section.text(
        f"results/provenance.json holds the following, and the SHA-256 of {len(record['inputs']):,} input "
        "files."
    )
    for key, caption in LISTINGS.items():
        section.listing(yaml.safe_dump(record[key], sort_keys=False, allow_unicode=True), caption)
    return section
