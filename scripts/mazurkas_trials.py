from chordpath.harmony.paper.training import COLUMNS, trials
from chordpath.workflow.job import running
from chordpath.workflow.selection import pieces
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    rows = list(
        trials(pieces(job.input), **job.wildcards, count=job.params.training_pieces, seed=job.params.seed)
    )
    write_tsv(rows, COLUMNS, job.output.pairs)
    write_tsv(rows, ["seconds"], job.output.timing)
