"""`make data`, with the real recipes on small repositories that are laid out as the public ones are."""

import subprocess
from copy import deepcopy

import numpy as np
import pytest

from benchmarks import data
from benchmarks.data.build import SOURCES, build
from chordpath import corpora
from chordpath.corpora.asap import read_beats
from chordpath.formats.midi.writer import write_piece
from chordpath.music.piece import MEASURE, NOTE, TEMPO, UNSPELLED, Piece
from chordpath.music.pitch import parse_pitch, pitch_name
from chordpath.oom import OOM

ROOTS = ["C", "F", "D", "G", "E", "A", "Bb", "Eb", "Ab", "Db", "Gb", "B"]
PLAYED = ROOTS[:6] + ROOTS  # With a repeat that the table does not unfold.
CHORALE = "Bach,_Johann_Sebastian/Chorales/001"


def triad(root):
    return [(60 + 7 * spelling % 12, spelling) for spelling in parse_pitch(root) + np.array([0, 4, 1])]


def note_table():
    header = (
        "ts_beats ts_beat_type ks_fifths staff a_localKey localkey_is_minor effective_localkey_is_minor "
        "duration is_note_onset beat_float valid_chord_label a_simpleNumeral a_tonicizedKey a_quality "
        "changes figbass quarterbeats_playthrough mc_playthrough mn pitch tpc a_root a_bass"
    )
    constant = [4, 4, 0, 1, "C", False, False, 1, True, 1.0, True, "I", "C", "major triad", "", ""]
    rows = [
        [*constant, 4 * bar, bar + 1, bar + 1, pitch, spelling, root, root]
        for bar, root in enumerate(ROOTS)
        for pitch, spelling in triad(root)
    ]
    return "".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows])


def performance(path, chords):
    """A chord a bar, ever more slowly. Returns the MIDI file and the annotations of its beats."""
    beats = 0.3 + np.cumsum(np.linspace(0.4, 0.7, 4 * len(chords) + 1))
    notes = [
        (beats[4 * bar], beats[4 * bar + 4] - beats[4 * bar], pitch, UNSPELLED, 0)
        for bar, chord in enumerate(chords)
        for pitch in chord
    ]
    measures = np.array([(4 * bar, 4, bar + 1, 0, 4, 4, 0, 0) for bar in range(12)], MEASURE)
    write_piece(Piece(np.array(notes, NOTE), measures, np.array([(0, 1)], TEMPO), ("Piano",)), path)
    marks = ["db,4/4,0", *("b" if beat % 4 else "db" for beat in range(1, len(beats)))]
    return path.read_bytes(), "".join(f"{at}\t{at}\t{mark}\n" for at, mark in zip(beats, marks, strict=True))


def repository(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in "init", "add .", "commit -m files", "rev-parse HEAD":
        done = subprocess.run([*git, *command.split()], check=True, capture_output=True, text=True)
    return folder.as_uri(), done.stdout.strip()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upstream")
    right = performance(folder / "a.mid", [[pitch for pitch, _ in triad(root)] for root in PLAYED])
    wrong = performance(folder / "b.mid", [[60, 61, 62]] * len(PLAYED))
    files = {
        "dilemmadata": {f"pitch_arrays/DLC/set/{name}.tsv": note_table() for name in ("a b", "unlisted")},
        "asap": {"LICENSE.md": "terms"}
        | dict(zip(("Bach/Study/Right.mid", "Bach/Study/Right_annotations.txt"), right, strict=True))
        | dict(zip(("Bach/Study/Wrong.mid", "Bach/Study/Wrong_annotations.txt"), wrong, strict=True)),
        "when-in-rome": {f"Corpus/Early_Choral/{CHORALE}/analysis.txt": "m1 G: I"},
        "chorale-corpus": {f"{CHORALE}/short_score.mxl": "score"},
        "pop909": {
            "POP909/049/049.mid": right[0],
            "POP909/049/beat_midi.txt": "0.09999 1.0 1.0\n0.6 0.0 0.0\n1.1 1.0 0.0\n1.6 0.0 1.0",
        },
        "tom": {"research/benchmarks/COIN.oom": '{"sig":[[1.0]],"tau":[[[[0.25]]],[[[0.75]]]],"w0":[[1.0]]}'},
    }
    names = {
        "corpora/dilemmadata": {"set": "a?b"},
        "corpora/asap": {"test": "Bach/Study/Right Bach/Study/Wrong"},
        "corpora/chorales": {"all": "001"},
        "benchmark/unaligned": {"all": "049"},
        "oom": {"all": "COIN"},
    }
    folders = {name: deepcopy(SOURCES["folders"][name]) for name in names}
    for name, recipe in folders.items():
        recipe["parts"] = [recipe["parts"][-1] | {"names": names[name]}]
    folders["corpora/asap"]["labels"] = {"Bach-Study": "DLC/set/a b"}
    repositories = {name: repository(folder / name, each) for name, each in files.items()}
    return {"folders": folders, "repositories": repositories}


@pytest.fixture(scope="module")
def home(sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    assert build(folder, list(sources["folders"]), sources) == 0
    return folder


def test_only_the_listed_files_remain(home):
    assert {path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()} == {
        "corpora/dilemmadata/pitch_arrays/DLC/set/a b.tsv.gz",
        "corpora/chorales/001.mxl",
        "corpora/chorales/001.rntxt",
        "corpora/asap/test/Bach-Study-Right.mid",
        "corpora/asap/test/Bach-Study-Right.beats",
        "corpora/asap/test/Bach-Study-Right.tsv",
        "corpora/asap/test/Bach-Study-Wrong.mid",
        "corpora/asap/test/Bach-Study-Wrong.beats",
        "benchmark/unaligned/049.mid",
        "benchmark/unaligned/049.beats",
        "oom/COIN.json",
    }


def test_beats_and_models_are_converted(home):
    beats = read_beats(home / "benchmark/unaligned/049.beats")
    assert (beats.seconds.tolist(), beats.places.tolist()) == ([0.1, 0.6, 1.1, 1.6], [0, 1, 2, 0])
    assert OOM.load(home / "oom/COIN.json").probability([1, 1, 0]) == pytest.approx(0.75 * 0.75 * 0.25)


def test_labels_follow_a_performance_through_its_repeat(home):
    labelled = corpora.load(*corpora.find("asap", home / "corpora/asap"))
    assert labelled.split == "test"
    spans = [(span.onset, pitch_name(span.label.root)) for span in labelled.spans]
    assert spans == [(4 * bar, root) for bar, root in enumerate(PLAYED)]


def test_a_second_run_makes_only_what_failed(sources, tmp_path, capsys):
    names, broken = ["corpora/chorales", "oom"], deepcopy(sources)
    broken["repositories"]["chorale-corpus"] = (tmp_path / "gone").as_uri(), "0" * 40
    assert build(tmp_path, names, broken) == 1
    assert "error: corpora/chorales: " in capsys.readouterr().err
    assert [(tmp_path / name).exists() for name in names] == [False, True]

    mended = deepcopy(sources)
    for name in "when-in-rome", "tom":  # Neither is needed again.
        mended["repositories"][name] = (tmp_path / "gone").as_uri(), sources["repositories"][name][1]
    assert build(tmp_path, names, mended) == 0
    assert (tmp_path / "corpora/chorales/001.rntxt").read_text() == "m1 G: I"
    assert "is not what the figures were measured on" in capsys.readouterr().err


def test_data_is_found_or_the_remedy_is_named(home, monkeypatch):
    monkeypatch.setenv("CHORDPATH_DATA", str(home))
    assert data.folder("corpora/asap") == home / "corpora/asap"
    with pytest.raises(data.MissingDataError, match="make data"):
        data.folder("corpora/unknown")
