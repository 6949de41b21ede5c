import logging
from pathlib import Path

from chordpath.harmony.fitting.fine_tuning import fine_tune
from chordpath.harmony.model import Model
from chordpath.workflow import selection
from chordpath.workflow.full_model import emphasised
from chordpath.workflow.job import running

with running(snakemake) as job:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parts = selection.divided(job.input, **job.params.division)
    training, validation = (emphasised(part, job.input.catalogue, job.params.emphasis) for part in parts)
    checkpoint = Path(job.output[0]).with_suffix(".checkpoint")  # No output: Snakemake would delete it.
    options = {
        "checkpoint": checkpoint,
        "threads": job.threads,
        "code": job.params.code,
        **job.params.settings,
    }
    tuned = fine_tune(Model.load(job.input.start), training, validation, **options)
    if "fine_tuned" in tuned.card:
        tuned.card["fine_tuned"]["names"] = [each.name for each in training]
    tuned.save(job.output[0])
    checkpoint.unlink(missing_ok=True)
