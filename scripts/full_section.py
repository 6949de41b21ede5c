from chordpath.harmony.model import Model
from chordpath.report.training import full_section
from chordpath.workflow import selection
from chordpath.workflow.job import running

with running(snakemake) as job:
    start, adapted = Model.load(job.input.full), Model.load(job.input.adapted)
    full_section(start, adapted, selection.pieces(job.input), job.params.fine_tune).save(job.output[0])
