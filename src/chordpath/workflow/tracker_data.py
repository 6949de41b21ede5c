"""The music that the beat tracker learns from: performances with beats, and the other corpora's scores."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chordpath.corpora import asap, splits
from chordpath.corpora.duplicates import PERFORMED, same_music, signature
from chordpath.files import InputError
from chordpath.formats.midi.reader import read_performance
from chordpath.rhythm.dataset import Annotated, Music, has_true_bars
from chordpath.workflow import selection
from chordpath.workflow.hashes import combined, digest

if TYPE_CHECKING:
    from chordpath.workflow.sources import Source


def performances_of(sources: Mapping[str, Source], name: str) -> dict[str, str]:
    """The corpus, its folder and a hash of its files. The catalogue knows only those with chord labels."""
    if name not in sources or sources[name].settings["layout"] != "asap":
        raise InputError(f"rhythm.corpus: {name!r} is not the name of a corpus in the asap layout")
    if not find_spec("torch"):
        raise InputError("rhythm.corpus needs torch: install chordpath with its `train` extra")
    entries = asap.performances(sources[name].folder)
    files = combined((entry.name, *map(digest, entry.files[:2])) for entry in entries)
    return {"corpus": name, "folder": str(sources[name].folder), "files": files}


def music_of(inputs: Any, performances: Mapping[str, str]) -> dict[str, Music]:
    """The training and the validation music, without any that repeats music which is held out from it."""
    prefix = f"{performances['corpus']}/"
    entries = {prefix + entry.name: entry for entry in asap.performances(Path(performances["folder"]))}
    scores = {each.name: each for each in selection.pieces(inputs) if not each.name.startswith(prefix)}
    signatures = {name: signature(each.piece) for name, each in scores.items()}
    signatures |= {name: signature(asap.on_own_beats(entry)) for name, entry in entries.items()}
    split_of = {name: each.split for name, each in scores.items()}
    split_of |= {name: entry.split for name, entry in entries.items()}
    pairs = [pair for pair in same_music(signatures, PERFORMED) if entries.keys() & pair[:2]]
    for name, twin in splits.leaks(split_of, pairs).items():
        print(f"left out {name}, which holds the music of {twin}")
        del split_of[name]

    music = {split: Music([], []) for split in splits.SPLITS[:2]}
    for name, split in split_of.items():
        if split in music and name in entries:
            played, beats = entries[name].files[:2]
            music[split].performances.append(Annotated(read_performance(played), asap.read_beats(beats)))
        elif split in music and has_true_bars(scores[name]):
            music[split].scores.append(scores[name].piece)
    for split, (real, written) in music.items():
        print(f"{split}: {len(real)} performances and {len(written)} scores", flush=True)
        if not real or not written:
            raise InputError(f"the tracker needs both performances and scores in its {split} split")
    return music
