import tempfile

from chordpath.cli.startup import quick_start
from chordpath.files import write_archive
from chordpath.workflow.job import running
from chordpath.workflow.tables import write_json

with running(snakemake) as job, tempfile.TemporaryDirectory() as folder, quick_start():
    from chordpath.batch import analyze_files

    shard = job.params.shard
    formats = ["tsv", *job.params.formats]  # The statistics are counted from the tables.
    outcomes = list(analyze_files(shard.items, folder, formats, workers=job.threads, **job.params.options))
    records = [
        {
            "name": outcome.job.name,
            "files": hashes,
            "error": outcome.error,
            "notices": outcome.notices,
        }
        for outcome, hashes in zip(outcomes, shard.hashes, strict=True)
    ]
    written = sorted(path for outcome in outcomes for path in outcome.written)
    write_archive(job.output.analyses, ((path.name, path.read_bytes()) for path in written))
    write_json(records, job.output.records)
