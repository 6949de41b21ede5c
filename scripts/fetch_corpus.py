from pathlib import Path

from chordpath.corpora.fetch import fetch
from chordpath.workflow.job import running

with running(snakemake) as job:
    fetch(job.params.url, job.wildcards.commit, job.params.folder)  # Leaves a fetched folder as it is.
    Path(job.output[0]).touch()
