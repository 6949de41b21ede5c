"""Analyse one shard of unlabelled music."""

from pathlib import Path

from chordpath.batch import Job, analyze_files
from chordpath.workflow.shards import Shard
from chordpath.workflow.sources import model_file
from chordpath.workflow.tables import write_json


def analyze_shard(
    shard: Shard[Job], folder: Path, index_path: str, *, model: str, level: str | None, formats: list[str]
) -> None:
    """The statistics are counted from the TSV files, so those are always written."""
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = analyze_files(
        shard.items, folder, ["tsv", *formats], workers=1, model=model_file(model), level=level
    )
    records = [
        {"name": outcome.job.name, "files": hashes, "error": outcome.error}
        for outcome, hashes in zip(outcomes, shard.hashes, strict=True)
    ]
    write_json(records, index_path)
