from chordpath.harmony.full.adaptation import adapt
from chordpath.harmony.model import Model
from chordpath.workflow import selection
from chordpath.workflow.full_model import emphasised, no_worse, unseen_if_enough
from chordpath.workflow.job import running, tell

with running(snakemake) as job:
    start, settings = Model.load(job.input.start), job.params.settings

    def adapted(model, pieces):
        pieces = emphasised(unseen_if_enough(model, pieces), job.input.catalogue, job.params.emphasis)
        return adapt(model, pieces, threads=job.threads, **settings)

    if job.params.new_scorer:  # It has no earlier model to fall back on.
        result = adapted(start, selection.needed_pieces(job.input, "validation"))
    else:
        training, validation = selection.divided(job.input, **job.params.division)
        tuned = [
            (model, validation) for model in map(Model.load, job.input.tuned) if "fine_tuned" in model.card
        ]
        attempts = ((model, adapted(model, pieces)) for model, pieces in [*tuned, (start, training)])
        result = no_worse(start, attempts, unseen_if_enough(start, validation), settings["loss"])
        if result.card["validation"]["share"] is None:
            tell(f"note: training did worse on validation, so {job.output[0]} is the starting model")
    result.save(job.output[0])
