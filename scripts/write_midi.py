import tempfile
from pathlib import Path

from chordpath.corpora.music21_works import write_pairs
from chordpath.workflow.job import publishing, running

with running(snakemake) as job, tempfile.TemporaryDirectory() as scratch:
    write_pairs(job.params.works, scratch)
    files = (path for path in Path(scratch).rglob("*") if path.is_file())
    publishing(((str(path.relative_to(scratch)), path) for path in files), job.params.folder)
    Path(job.output[0]).touch()
