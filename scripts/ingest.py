from chordpath.workflow.ingestion import ingest
from chordpath.workflow.job import running

with running(snakemake) as job:
    ingest(job.wildcards.corpus, job.params.shard, job.output.pieces, job.output.records)
