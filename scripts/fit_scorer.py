import logging
from pathlib import Path

from chordpath.harmony.full.fitting import fit_scorer
from chordpath.harmony.model import Model
from chordpath.workflow import selection
from chordpath.workflow.job import running

with running(snakemake) as job:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    pieces = selection.needed_pieces(job.input, "training")
    checkpoint = Path(job.output[0]).with_suffix(".checkpoint")  # No output: Snakemake would delete it.
    scorer = fit_scorer(pieces, checkpoint, threads=job.threads, **job.params.settings)
    card = {"fitted": {"pieces": len(pieces), **job.params.settings}}
    Model(scorer, scorer.likelihood_weights, card=card).save(job.output[0])
