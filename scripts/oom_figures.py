from chordpath.report.oom_sources import Results, sources_section, summary, timing_section
from chordpath.workflow.job import running
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    results = Results.read(job.params.sources, job.input)
    table = summary(results.losses, "excess_millibits")
    write_tsv(table.to_dict("records"), table.columns, job.output.summary)
    sources_section(results).save(job.output.section)
    timing_section(results).save(job.output.timing)
