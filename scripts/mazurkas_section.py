import pandas as pd

from chordpath.files import replacing
from chordpath.harmony.paper.training import summary
from chordpath.report.mazurkas import experiment_section
from chordpath.workflow.job import running

with running(snakemake) as job:
    pairs, timing = (
        pd.concat([pd.read_csv(path, sep="\t", dtype={"training": str, "test": str}) for path in paths])
        for paths in (job.input.pairs, job.input.timing)
    )
    with replacing(job.output.summary) as draft:
        summary(pairs).round(3).to_csv(draft, sep="\t", index=False)
    experiment_section(pairs.assign(seconds=timing["seconds"].to_numpy())).save(job.output.section)
