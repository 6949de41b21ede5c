from pathlib import Path

from chordpath.report.statistics import analyses_section, corpus_statistics
from chordpath.workflow.job import running
from chordpath.workflow.tables import gather, read_json, write_tsv

with running(snakemake) as job:
    gather(job.input.analyses, Path(job.output.analyses))
    records = sorted(
        (row for path in job.input.indexes for row in read_json(path)), key=lambda row: row["name"]
    )
    good = [row["name"] for row in records if not row["error"]]
    tables = corpus_statistics({name: Path(job.output.analyses, f"{name}.tsv") for name in good})
    for name, table in tables.items():
        write_tsv(table.to_dict("records"), list(table), Path(job.output.statistics, f"{name}.tsv"))
    analyses_section(tables, [row["error"] for row in records if row["error"]]).save(job.output.section)
