"""What every reader and writer shares: the error for bad input, and atomic writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn a failure inside the block into an `InputError` that names the file once."""
    try:
        yield
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(cause if cause.startswith(f"{path}: ") else f"{path}: {cause}") from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: str | Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
