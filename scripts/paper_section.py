from chordpath.harmony.model import Model
from chordpath.report.training import paper_section
from chordpath.workflow import selection
from chordpath.workflow.job import running
from chordpath.workflow.tables import read_json

with running(snakemake) as job:
    restarts = [read_json(path) for path in job.input.restarts]
    model = Model.load(job.input.model)
    paper_section(model, restarts, selection.named(job.input, model.card["pieces"])).save(job.output[0])
