from chordpath.harmony.analyser import calibrated
from chordpath.workflow import selection
from chordpath.workflow.job import running
from chordpath.workflow.restarts import models_of_best
from chordpath.workflow.tables import read_json

with running(snakemake) as job:
    trained, untrained = models_of_best([read_json(path) for path in job.input.restarts])
    pieces = selection.named(job.input, trained.card["pieces"])
    calibrated(trained, pieces).save(job.output.trained)
    untrained.save(job.output.untrained)
