from pathlib import Path

from chordpath.workflow import selection
from chordpath.workflow.job import running

with running(snakemake) as job:
    from chordpath.workflow.new_scorer import fitted_model

    pieces = selection.needed_pieces(job.input, "training")
    model = fitted_model(
        pieces, Path(job.params.checkpoints), job.params.code, job.threads, **job.params.settings
    )
    model.save(job.output[0])
