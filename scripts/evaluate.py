from chordpath.harmony.model import Model
from chordpath.report.scores import BY_PIECE, POOLED, Scores
from chordpath.report.scores_section import scores_section
from chordpath.workflow import scoring, selection
from chordpath.workflow.job import running
from chordpath.workflow.tables import read_tsv, write_tsv

with running(snakemake) as job:
    pieces = {each.name: each for each in selection.pieces(job.input)}
    seen = {name for start in map(Model.load, job.input.start) for name in pieces if start.seen(pieces[name])}
    repeated = scoring.repeated_in_training(pieces, read_tsv(job.input.same_music))
    predictions = [
        (path, *about) for path, about in zip(job.input.predictions, job.params.trials, strict=True)
    ]
    scores = Scores(list(scoring.scores_of(predictions, pieces, seen, repeated)))
    write_tsv(scores.pooled, POOLED, job.output.pooled)
    write_tsv(scores.by_piece, BY_PIECE, job.output.by_piece)
    scores_section(scores, pieces).save(job.output.section)
