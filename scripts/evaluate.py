from chordpath.report.scores import scores_section
from chordpath.workflow import scoring, selection
from chordpath.workflow.job import running
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    pieces = {each.name: each for each in selection.pieces(job.input)}
    scores = scoring.scores_of(job.input.predictions, pieces)
    write_tsv(scores.pooled, list(scores.pooled[0]), job.output.pooled)
    write_tsv(scores.by_piece, list(scores.by_piece[0]), job.output.by_piece)
    scores_section(*scores, pieces).save(job.output.section)
