"""The report of a run of the workflow: one page that needs no other file."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader

from chordpath.files import replacing
from chordpath.report.section import Section


def write_report(sections: Sequence[Section], path: str | Path) -> None:
    templates = Environment(loader=PackageLoader("chordpath.report"), autoescape=True, trim_blocks=True)
    with replacing(path) as draft:
        draft.write_text(templates.get_template("run.html").render(sections=sections), encoding="utf-8")
