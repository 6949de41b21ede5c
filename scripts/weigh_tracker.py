from pathlib import Path

from chordpath.rhythm.weights import weighted_tracker
from chordpath.workflow.job import running
from chordpath.workflow.tracker_data import music_of

with running(snakemake) as job:
    music = music_of(job.input, job.params.performances)
    network = Path(job.input.network).read_bytes()
    weighted_tracker(network, music["training"], music["validation"], **job.params.settings).save(
        job.output[0]
    )
