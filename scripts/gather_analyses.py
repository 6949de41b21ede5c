import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path

from chordpath.report.statistics import columns_of, statistics_rows
from chordpath.report.statistics_section import analyses_section, excerpt
from chordpath.workflow.job import publishing, running
from chordpath.workflow.tables import read_json, tsv_file


def members(path):
    with zipfile.ZipFile(path) as archive:
        yield from ((name, archive.read(name)) for name in archive.namelist())


def written(rows, columns, folder):
    """Pass the rows on, and write each to its table, so that no table is ever held whole."""
    with ExitStack() as files:
        add = {name: files.enter_context(tsv_file(columns[name], folder / f"{name}.tsv")) for name in columns}
        for table, row in rows:
            add[table](row)
            yield table, row


with running(snakemake) as job, tempfile.TemporaryDirectory() as scratch:
    kept = publishing((pair for path in job.input.analyses for pair in members(path)), "results/analyses")
    saved, errors, notices = {}, [], []
    for record in (record for path in job.input.indexes for record in read_json(path)):
        notices += record["notices"]
        if record["error"]:
            errors.append(record["error"])
        else:
            saved[record["name"]] = f"results/analyses/{record['name']}.tsv"
    groups = {name: group for name, group in job.params.groups.items() if name in saved}
    rows = statistics_rows(dict(sorted(saved.items())), groups, lambda error: errors.append(str(error)))
    shown = excerpt(written(rows, columns_of(bool(groups)), Path(scratch)), groups)
    kept += publishing(((path.name, path) for path in sorted(Path(scratch).iterdir())), "results/statistics")
    analyses_section(shown, sorted(errors), sorted(notices), kept).save(job.output[0])
