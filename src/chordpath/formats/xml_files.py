"""Open a plain or zipped XML file safely."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from chordpath.files import InputError
from chordpath.formats.limits import MEGABYTE, bounded, read_bytes

MAX_MEGABYTES = 200
MAX_TAGS = 10_000_000


def open_xml(path: Path, *suffixes: str, verbatim: bool = False) -> Element:
    """`suffixes` pick the score out of an archive. `verbatim` keeps white space and comments."""
    data = read_bytes(path, MAX_MEGABYTES)
    return _parsed(_unpacked(data, suffixes) if data.startswith(b"PK") else data, verbatim)


@contextmanager
def refusing(element: Element) -> Iterator[None]:
    """Turn a failure to use the values inside an element into an error that gives its line."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"line {element.sourceline}: <{element.tag}> has an unusable value") from error


def _parsed(data: bytes, verbatim: bool = False) -> Element:
    """Parse without reading a DTD or expanding an entity."""
    if len(data) > 3 * MAX_TAGS and data.count(b"<") > MAX_TAGS:
        raise InputError(f"has more than {MAX_TAGS:,} XML tags")
    tidying = {"remove_blank_text": not verbatim, "remove_comments": not verbatim}
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, **tidying)
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"is cut short or is not well-formed XML: {' '.join(error.msg.split())}") from error
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError("declares XML entities, which are never expanded")
    return root


def _unpacked(data: bytes, suffixes: tuple[str, ...]) -> bytes:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            listed = dict.fromkeys(archive.namelist())
            names = [name for name in listed if name.lower().endswith(suffixes)]
            if "META-INF/container.xml" in listed:
                container = _parsed(bounded(archive.open("META-INF/container.xml"), 1))
                names = [entry.get("full-path", "") for entry in container.iter("{*}rootfile")] + names
            # MuseScore lists its style, its pictures and its excerpts beside the score.
            for name in sorted(names, key=lambda name: not name.lower().endswith(suffixes)):
                if name in listed and not name.startswith(("META-INF/", "__MACOSX/", "Excerpts/")):
                    if archive.getinfo(name).file_size > MAX_MEGABYTES * MEGABYTE:
                        raise InputError(f"holds more than {MAX_MEGABYTES} MB")
                    return bounded(archive.open(name), MAX_MEGABYTES)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"is cut short or is not a readable archive: {error}") from error
    raise InputError("is an archive with no score in it")
