import logging
from pathlib import Path

from chordpath.files import write_whole
from chordpath.rhythm.network import fit_network
from chordpath.workflow.job import running
from chordpath.workflow.tracker_data import music_of

with running(snakemake) as job:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    training = music_of(job.input, job.params.performances)["training"]
    checkpoint = Path(job.output[0]).with_suffix(".checkpoint")  # No output: Snakemake would delete it.
    write_whole(
        job.output[0], fit_network(*training, checkpoint, code=job.params.code, **job.params.settings)
    )
