from chordpath.harmony.analyser import label_piece
from chordpath.harmony.model import Model
from chordpath.workflow import scoring, selection
from chordpath.workflow.job import running

with running(snakemake) as job:
    model, pieces = Model.load(job.input.model), selection.pieces(job.input, job.params.part)
    scoring.save_predictions({each.name: label_piece(each.piece, model) for each in pieces}, job.output[0])
