"""Read one shard: its pieces for later stages, and a small record of each for the catalogue."""

import traceback
from dataclasses import replace
from pathlib import Path

from chordpath import corpora
from chordpath.corpora import alignment, store
from chordpath.corpora.duplicates import signature
from chordpath.files import InputError
from chordpath.workflow.shards import Shard
from chordpath.workflow.tables import write_json


def ingest(corpus: str, shard: Shard[corpora.Entry], pieces_path: str, index_path: str) -> None:
    """A piece that cannot be read gets a record with the cause, and stops nothing."""
    pieces, records = [], []
    for entry, hashes in zip(shard.items, shard.hashes, strict=True):
        name, collection = _storable(f"{corpus}/{entry.name}"), _storable(entry.collection)
        record = {"name": name, "corpus": corpus, "shard": Path(index_path).parent.name, "files": hashes}
        record |= {"collection": collection, "own_split": entry.split}
        try:
            labelled = replace(corpora.load(entry), name=name, collection=collection)
            fit = alignment.check(labelled)
        except MemoryError:
            raise
        except Exception as error:
            if not isinstance(error, InputError):
                traceback.print_exc()
            cause = str(error) if isinstance(error, InputError) else f"{entry.files[0]}: {error!r}"
            records.append(record | {"fault": "unreadable", "reason": _storable(cause)})
            continue
        pieces.append(labelled)
        records.append(
            record
            | ({} if fit.passed else {"fault": "misaligned", "reason": fit.reason, "bar": fit.measure})
            | {
                "alignment": fit.score,
                "measures": len(labelled.piece.measures),
                "notes": len(labelled.piece.notes),
                "labels": len(labelled.spans),
                "signature": signature(labelled.piece).astype("<u4").tobytes().hex(),
            }
        )
    store.save(pieces, pieces_path)
    write_json(records, index_path)


def _storable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
