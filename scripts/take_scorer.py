from chordpath.workflow.full_model import starting_model
from chordpath.workflow.job import running

with running(snakemake) as job:
    starting_model(job.params.model).save(job.output[0])
