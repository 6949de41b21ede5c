from dataclasses import replace
from html import escape

from chordpath.analysis import Analysis
from chordpath.files import InputError
from chordpath.viewer.page import as_html
from chordpath.workers import in_workers
from chordpath.workflow import scoring, selection
from chordpath.workflow.job import publishing, running
from chordpath.workflow.tables import write_json

with running(snakemake) as job:
    analyses = scoring.load_predictions(job.input.predictions)
    pieces = {each.name: each for each in selection.named(job.input, analyses)}

    def page(name):
        try:
            return as_html(
                Analysis(replace(pieces[name].piece, title=name), analyses[name]), pieces[name].spans
            )
        except InputError as error:
            return escape(f"{name} cannot be drawn: {error}")

    pages = zip(pieces, in_workers(page, list(pieces), job.threads), strict=True)
    publishing(
        ((f"{name}.html", (text or "Drawing failed.").encode()) for name, text in pages), "results/pages"
    )
    write_json(list(pieces), job.output[0])
