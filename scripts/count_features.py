from chordpath.corpora import store
from chordpath.harmony.paper import features
from chordpath.workflow.job import running

with running(snakemake) as job:
    counted = (features.extract(labelled, job.wildcards.level) for labelled in store.load(job.input[0]))
    features.save(counted, job.output[0])
