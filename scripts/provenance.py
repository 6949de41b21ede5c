from chordpath.report.run import provenance_section
from chordpath.workflow.job import running
from chordpath.workflow.provenance import record
from chordpath.workflow.tables import write_json

with running(snakemake) as job:
    made = record(job.params.made_with, [*job.input.labelled, *job.input.unlabelled], job.params.files)
    write_json(made, job.output.record)
    provenance_section(made).save(job.output.section)
