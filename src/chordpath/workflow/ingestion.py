"""Read one shard: its pieces for later stages, and a small record of each for the catalogue."""

import traceback
from dataclasses import replace
from pathlib import Path

from chordpath import corpora
from chordpath.corpora import alignment, store
from chordpath.files import InputError
from chordpath.music.labelled import LabelledPiece
from chordpath.music.signatures import signature
from chordpath.workflow.shards import Shard
from chordpath.workflow.tables import Row, write_json


def ingest(corpus: str, shard: Shard[corpora.Entry], pieces_path: str, index_path: str) -> None:
    """A piece that cannot be read gets a record with the cause, and stops nothing."""
    pieces, records = [], []
    for entry, hashes in zip(shard.items, shard.hashes, strict=True):
        name, collection = _storable(f"{corpus}/{entry.name}"), _storable(entry.collection)
        record: Row = {"name": name, "corpus": corpus, "collection": collection, "own_split": entry.split}
        try:
            labelled = replace(corpora.load(entry), name=name, collection=collection)
            record |= _described(labelled)
            pieces.append(labelled)
        except InputError as error:
            record |= {"fault": "unreadable", "reason": _storable(str(error))}
        except MemoryError:
            raise
        except Exception as error:  # A fault of ours on one piece must not cost the others.
            traceback.print_exc()
            record |= {"fault": "unreadable", "reason": _storable(f"{entry.files[0]}: {error!r}")}
        records.append(record | {"shard": Path(index_path).parent.name, "files": hashes})
    store.save(pieces, pieces_path)
    write_json(records, index_path)


def _described(labelled: LabelledPiece) -> Row:
    fit, piece = alignment.check(labelled), labelled.piece
    return {
        **({} if fit.passed else {"fault": "misaligned", "reason": fit.reason, "bar": fit.measure}),
        "alignment": fit.score,
        "measures": len(piece.measures),
        "notes": len(piece.notes),
        "labels": len(labelled.spans),
        "notices": _storable("; ".join(piece.notices)),
        "signature": signature(piece).astype("<u4").tobytes().hex(),
    }


def _storable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
