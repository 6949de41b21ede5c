"""The limits that every reader of music enforces before it spends time or memory."""

from pathlib import Path
from typing import IO

from chordpath.files import InputError
from chordpath.music.piece import MAX_MEASURES, MAX_NOTES

MEGABYTE = 1_000_000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp932"]
MAX_PARTS = 1_000
MAX_QUARTERS = 4 * MAX_MEASURES


def bounded(stream: IO[bytes], megabytes: int) -> bytes:
    """All of a stream, if it is neither empty nor larger than `megabytes`."""
    data = stream.read(megabytes * MEGABYTE + 1)
    if len(data) > megabytes * MEGABYTE:
        raise InputError(f"holds more than {megabytes} MB")
    if not data:
        raise InputError("is empty")
    return data


def read_bytes(path: Path, megabytes: int) -> bytes:
    with path.open("rb") as stream:
        return bounded(stream, megabytes)


def text_of(data: bytes) -> str:
    """Text in a file that does not say how it is encoded."""
    if data.isascii():
        return data.decode()  # Spares most files the import.
    from chardet import detect

    found = detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))
    return data.decode(found["encoding"] or "cp1252", "replace")


def check_size(*, notes: int = 0, measures: float = 0, quarters: float = 0, parts: int = 0) -> None:
    for count, limit, unit in (
        (notes, MAX_NOTES, "notes"),
        (measures, MAX_MEASURES, "measures"),
        (parts, MAX_PARTS, "parts"),
        (quarters, MAX_QUARTERS, "quarter notes of time"),
    ):
        if not count <= limit:  # Also true of NaN.
            raise InputError(f"has more than {limit:,} {unit}")
