from chordpath.harmony.baseline import music21_analysis
from chordpath.workflow import scoring, selection
from chordpath.workflow.job import running

with running(snakemake) as job:
    pieces = selection.pieces(job.input, "test")
    scoring.save_predictions({each.name: music21_analysis(each.piece) for each in pieces}, job.output[0])
