"""Build the folders of `sources.toml` from public repositories. Run it again to go on after a failure."""

import gzip
import hashlib
import json
import shutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.data.alignment import GOOD_FIT, onto_performance
from chordpath import corpora
from chordpath.corpora import asap
from chordpath.corpora.fetch import fetch
from chordpath.files import InputError
from chordpath.formats.midi import reader as midi
from chordpath.music.piece import Piece
from chordpath.music.pitch import pitch_name

SOURCES = tomllib.loads(Path(__file__).with_name("sources.toml").read_text(encoding="utf-8"))


def build(home: Path, names: list[str], sources: dict = SOURCES) -> int:
    """Make each folder that `home` lacks, whole or not at all, and return how many failed."""
    downloads, draft = home / ".downloads", home / ".draft"
    failed = 0
    for name in (name for name in names if not (home / name).exists()):
        print(f"making {name}", flush=True)
        recipe = sources["folders"][name]
        shutil.rmtree(draft, ignore_errors=True)
        try:
            checksum = _copy(dict(_files(recipe, sources["repositories"], downloads)), draft)
            if "labels" in recipe:
                _label(draft, recipe["labels"], home / "corpora/dilemmadata")
        except (InputError, OSError) as error:
            print(f"error: {name}: {error}", file=sys.stderr)
            failed += 1
            continue
        if checksum != recipe["checksum"]:
            print(f"warning: {name} ({checksum}) is not what the figures were measured on", file=sys.stderr)
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        draft.rename(home / name)
    if not failed:
        shutil.rmtree(downloads, ignore_errors=True)
    return failed


def _files(recipe: dict, repositories: dict, downloads: Path) -> Iterator[tuple[str, Path]]:
    """The place of each file in its folder, and the download that it comes from."""
    for part in recipe["parts"]:
        groups = part.get("names", {})
        listed = [(group, name) for group, names in groups.items() for name in names.split()] or [("", "")]
        for target, source in part["files"].items():
            repository, _, pattern = source.partition(":")
            url, commit = repositories[repository]
            fetch(url, commit, downloads / repository)
            for group, name in listed:
                words = {"group": group, "name": name, "flat": name.replace("/", "-")}
                found = sorted((downloads / repository).glob(pattern.format(**words)))
                if not found:
                    raise InputError(f"{url} has no {pattern.format(**words)}")
                yield from ((target.format(file=path.name, **words), path) for path in found)


def _copy(files: dict[str, Path], folder: Path) -> str:
    """Write the files in the formats that their names ask for, and return a checksum of them all."""
    checksum = hashlib.sha256()
    for name, source in sorted(files.items()):
        target, content = folder / name, source.read_bytes()
        if target.suffix == ".beats":
            content = _beats(content.decode()).encode()
        elif source.suffix == ".oom":
            content = _oom(json.loads(content)).encode()
        checksum.update(name.encode() + hashlib.sha256(content).digest())
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(gzip.compress(content, 3, mtime=0) if target.suffix == ".gz" else content)
    return checksum.hexdigest()[:16]


def _beats(table: str) -> str:
    """Each row starts with the time. ASAP's ends with a mark, and POP909's with 1 on a downbeat."""
    rows = [line.split() for line in table.splitlines() if line.strip()]
    marks = {"1.0": "db", "0.0": "b"}
    return "seconds\tmark\n" + "".join(f"{float(row[0]):.3f}\t{marks.get(row[2], row[2])}\n" for row in rows)


def _oom(model: dict) -> str:
    """A model of the toolkit tom, which has an operator for each pair of an output and an input."""
    operators, initial = ([each[0] for each in model[field]] for field in ("tau", "w0"))
    return json.dumps({"operators": operators, "initial": initial, "sum": model["sig"][0]})


def _as_struck(path: Path) -> Piece:
    piece = midi.read(path, guess=False)
    return piece if piece.unpedalled is None else replace(piece, notes=piece.unpedalled)


def _label(folder: Path, tables: dict[str, str], dilemmadata: Path) -> None:
    """Write NAME.tsv for each performance of a piece that `tables` names."""
    scores = {entry.name: entry for entry in corpora.find("dilemmadata", dilemmadata)}
    for piece, table in tables.items():
        score = corpora.load(scores[table])
        for music in sorted(folder.glob(f"*/{piece}-*.mid")):
            beats = asap.read_beats(music.with_suffix(".beats"))
            spans, fit = onto_performance(score, _as_struck(music), beats)
            if fit < GOOD_FIT:
                print(f"warning: {music.name} gets no labels: it does not fit {table}", file=sys.stderr)
                continue
            rows = ["seconds\tlength\tkey\ttonicized_key\troot\tquality\tbass\n"]
            for span in spans:
                key, tonicized, root, quality, bass, _ = span.label
                label = f"{key}\t{tonicized}\t{pitch_name(root)}\t{quality}\t{pitch_name(bass)}"
                rows.append(f"{span.onset:.3f}\t{span.duration:.3f}\t{label}\n")
            music.with_suffix(".tsv").write_text("".join(rows))
