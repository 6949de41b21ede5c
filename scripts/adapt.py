from chordpath.harmony.full.adaptation import adapt
from chordpath.harmony.model import Model
from chordpath.workflow import selection
from chordpath.workflow.full_model import emphasised, no_worse, unseen_if_enough
from chordpath.workflow.job import running, tell

with running(snakemake) as job:
    model = start = Model.load(job.input.start)
    if job.input.tuned and "fine_tuned" in (tuned := Model.load(job.input.tuned[0])).card:
        model = tuned
    if job.params.new_scorer:
        training = validation = selection.needed_pieces(job.input, "validation")
    else:
        training, validation = selection.divided(job.input, **job.params.division)
    pieces = unseen_if_enough(model, training if model is start else validation)
    pieces = emphasised(pieces, job.input.catalogue, job.params.emphasis)
    adapted = adapt(model, pieces, threads=job.threads, **job.params.settings)
    if not job.params.new_scorer:  # A new scorer has no earlier model to fall back on.
        adapted = no_worse(
            start, model, adapted, unseen_if_enough(start, validation), job.params.settings["loss"]
        )
        if adapted.card["validation"]["share"] is None:
            tell(f"note: training did worse on validation, so {job.output[0]} is the starting model")
    adapted.save(job.output[0])
