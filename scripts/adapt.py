from chordpath.harmony.full.adaptation import adapt
from chordpath.harmony.model import Model
from chordpath.workflow import selection
from chordpath.workflow.full_model import emphasised, unseen_if_enough
from chordpath.workflow.job import running

with running(snakemake) as job:
    model = Model.load(job.input.model)
    pieces = unseen_if_enough(model, selection.needed_pieces(job.input, job.params.part))
    pieces = emphasised(pieces, job.input.catalogue, job.params.emphasis)
    adapt(model, pieces, threads=job.threads, **job.params.settings).save(job.output[0])
