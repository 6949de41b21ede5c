from chordpath.oom.experiments import dimensions, tracking
from chordpath.workflow.job import running
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    columns = ["half_life", "seed", "position", "excess_millibits"]
    write_tsv(tracking(**job.params.tracking), columns, job.output.tracking)
    write_tsv(dimensions(**job.params.dimension), ["dim", "length", "seed", "estimate"], job.output.dimension)
