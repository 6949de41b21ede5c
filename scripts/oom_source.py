from chordpath.oom.experiments import comparison, convergence, source_of
from chordpath.workflow.job import running
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    source = source_of(**job.params.source)
    source.save(job.output.model)
    errors = convergence(source, **job.params.convergence)
    write_tsv(errors, ["length", "seed", "error"], job.output.convergence)
    trials = list(comparison(source, **job.params.grid))
    write_tsv(trials, ["learner", "length", "seed", "excess_millibits"], job.output.losses)
    write_tsv(trials, ["learner", "length", "seed", "seconds"], job.output.timing)
