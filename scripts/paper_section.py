from chordpath.harmony.model import Model
from chordpath.report.training import paper_section
from chordpath.workflow import selection
from chordpath.workflow.job import running
from chordpath.workflow.tables import read_json, read_tsv

with running(snakemake) as job:
    restarts = [read_json(path) for path in job.input.restarts]
    model = Model.load(job.input.model)
    used = model.card["pieces"]
    others = {row["name"] for row in read_tsv(job.input.catalogue) if row["split"] == "training"} - set(used)
    paper_section(model, restarts, selection.named(job.input, used), sorted(others)).save(job.output[0])
