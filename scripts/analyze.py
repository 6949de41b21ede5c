from pathlib import Path

from chordpath.workflow.job import running
from chordpath.workflow.unlabelled import analyze_shard

with running(snakemake) as job:
    analyze_shard(job.params.shard, Path(job.output.analyses), job.output.records, **job.params.settings)
