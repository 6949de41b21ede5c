from chordpath.harmony.paper import features
from chordpath.workflow import selection
from chordpath.workflow.job import running
from chordpath.workflow.restarts import restart
from chordpath.workflow.tables import write_json

with running(snakemake) as job:
    pieces = selection.needed(job.input.catalogue, job.input.features, features.load, job.params.part)
    write_json(restart(pieces, int(job.wildcards.seed), job.threads, job.params.settings), job.output[0])
