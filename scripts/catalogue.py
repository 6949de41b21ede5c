from chordpath.corpora.catalogue import COLUMNS, catalogue
from chordpath.corpora.duplicates import Pair
from chordpath.workflow.job import running
from chordpath.workflow.tables import read_json, write_tsv

with running(snakemake) as job:
    records = (record for path in job.input.indexes for record in read_json(path))
    rows, pairs = catalogue(records, job.params.lists, job.params.split)
    write_tsv(rows, COLUMNS, job.output.catalogue)
    write_tsv((pair._asdict() for pair in pairs), Pair._fields, job.output.same_music)
