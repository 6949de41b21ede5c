from chordpath.report.corpus import corpus_section
from chordpath.workflow.job import running
from chordpath.workflow.tables import read_tsv

with running(snakemake) as job:
    corpus_section(read_tsv(job.input.catalogue), read_tsv(job.input.same_music), job.params.excluded).save(
        job.output[0]
    )
