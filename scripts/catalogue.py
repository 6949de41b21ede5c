from chordpath.corpora.duplicates import Pair
from chordpath.workflow.catalogue import COLUMNS, catalogue
from chordpath.workflow.job import running
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    rows, pairs = catalogue(job.input.indexes, job.params.lists, job.params.split)
    write_tsv(rows, COLUMNS, job.output.catalogue)
    write_tsv((pair._asdict() for pair in pairs), Pair._fields, job.output.same_music)
