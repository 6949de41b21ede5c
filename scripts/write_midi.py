from chordpath.corpora.music21_works import write_pairs
from chordpath.workflow.job import running

with running(snakemake) as job:
    write_pairs(job.params.works, job.output[0])
