import logging
from pathlib import Path

from chordpath.corpora.exercises import generate
from chordpath.harmony.fitting.fit import fit_scorer
from chordpath.harmony.model import Model
from chordpath.workflow import selection
from chordpath.workflow.full_model import emphasised
from chordpath.workflow.job import running

with running(snakemake) as job:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    settings = job.params.settings
    pieces = emphasised(
        selection.needed_pieces(job.input, "training"), job.input.catalogue, job.params.emphasis
    )
    scorer = fit_scorer(
        pieces,
        Path(job.output[0]).with_suffix(".checkpoint"),  # No output: Snakemake would delete it.
        epochs=settings["epochs"],
        exercises=generate(settings["exercises"], settings["seed"]),
        seed=settings["seed"],
        threads=job.threads,
        code=job.params.code,
    )
    card = {"fitted": {"pieces": len(pieces), **settings, **job.params.emphasis}}
    Model(scorer, scorer.likelihood_weights, card=card).save(job.output[0])
