from chordpath.report.run import write_report
from chordpath.report.section import Section
from chordpath.workflow.job import running

with running(snakemake) as job:
    write_report([Section.load(path) for path in job.input.sections], job.output[0])
