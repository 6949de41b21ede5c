import zipfile

from chordpath.report.statistics import corpus_statistics
from chordpath.report.statistics_section import analyses_section
from chordpath.workflow.job import publishing, running
from chordpath.workflow.tables import as_tsv, read_json


def members(path):
    with zipfile.ZipFile(path) as archive:
        yield from ((name, archive.read(name)) for name in archive.namelist())


with running(snakemake) as job:
    files = (pair for path in job.input.analyses for pair in members(path))
    kept = publishing(files, "results/analyses")

    records = sorted(
        (row for path in job.input.indexes for row in read_json(path)), key=lambda row: row["name"]
    )
    errors = [row["error"] for row in records if row["error"]]
    saved = {row["name"]: f"results/analyses/{row['name']}.tsv" for row in records if not row["error"]}
    tables = corpus_statistics(saved, job.params.groups, on_error=lambda error: errors.append(str(error)))
    texts = {f"{name}.tsv": as_tsv(table.to_dict("records"), list(table)) for name, table in tables.items()}
    kept += publishing(
        ((name, text.encode(errors="replace")) for name, text in texts.items()), "results/statistics"
    )
    notices = [line for row in records for line in row["notices"]]
    analyses_section(tables, errors, notices, kept).save(job.output[0])
