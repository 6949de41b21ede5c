from chordpath.corpora.fetch import fetch
from chordpath.workflow.job import running

with running(snakemake) as job:
    fetch(job.params.url, job.wildcards.commit, job.output[0])
