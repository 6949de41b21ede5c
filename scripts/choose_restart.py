from dataclasses import replace

from chordpath.harmony.analyser import calibration_of
from chordpath.workflow import selection
from chordpath.workflow.job import running
from chordpath.workflow.restarts import models_of_best
from chordpath.workflow.tables import read_json

with running(snakemake) as job:
    trained, untrained = models_of_best([read_json(path) for path in job.input.restarts])
    pieces = selection.named(job.input, trained.card["pieces"])
    lattices = (trained.scorer.lattice(each.piece) for each in pieces)
    replace(trained, calibration=calibration_of(pieces, lattices, trained.weights)).save(job.output.trained)
    untrained.save(job.output.untrained)
