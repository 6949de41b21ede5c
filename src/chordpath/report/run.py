"""The report of a run of the workflow: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader

from chordpath.files import write_whole
from chordpath.report.section import Section

LISTINGS = {
    "config": "Settings",
    "seeds": "Seeds",
    "versions": "Versions",
    "code": "Hash of each rule's code",
}


def write_report(sections: Sequence[Section], path: str | Path) -> None:
    templates = Environment(loader=PackageLoader("chordpath.report"), autoescape=True, trim_blocks=True)
    write_whole(path, templates.get_template("run.html").render(sections=sections).encode())


def provenance_section(record: Mapping[str, Any]) -> Section:
    section = Section("Provenance")
    section.text(
        f"results/provenance.json holds the following, and the SHA-256 of {len(record['inputs']):,} input "
        "files."
    )
    for key, caption in LISTINGS.items():
        section.listing(
            yaml.safe_dump(record[key], sort_keys=False, default_flow_style=None, allow_unicode=True), caption
        )
    return section
