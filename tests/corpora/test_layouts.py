import gzip

import mido
import pytest

from benchmarks.corpora import equals_reference
from chordpath import corpora
from chordpath.corpora.alignment import check
from chordpath.corpora.music21_works import write_pairs
from chordpath.files import InputError
from chordpath.music.numeral import numeral, symbol


def table(text):
    return "\n".join(
        "\t".join(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines()
    )


def test_the_default_corpus_aligns(default_corpus):
    assert [each.collection for each in default_corpus].count("bach") == 20
    assert [each.name for each in default_corpus if check(each).reason or check(each).score < 0.85] == []


def test_pairs_take_split_and_collection_from_folders(tmp_path):
    write_pairs(["bach/001"], tmp_path / "Test")
    (tmp_path / "Test/bach/._001.mid").touch()
    (tmp_path / "README.txt").touch()
    (entry,) = corpora.find("pairs", tmp_path)
    assert (entry.name, entry.collection, entry.split) == ("Test/bach/001", "bach", "test")


def test_music_with_no_labels_or_two_sets_is_named(tmp_path):
    write_pairs(["bach/001", "bach/002"], tmp_path)
    (tmp_path / "bach/001.rntxt").unlink()
    (tmp_path / "bach/002.csv").write_text("bar,key\n1,A")
    for entry, cause in zip(corpora.find("pairs", tmp_path), ("has no labels", "keep one"), strict=True):
        with pytest.raises(InputError, match=cause):
            corpora.load(entry)
    (tmp_path / "bach/002.csv").write_bytes((tmp_path / "bach/002.rntxt").read_bytes())
    assert corpora.load(entry).spans


@pytest.mark.parametrize("layout", corpora.LAYOUTS)
def test_an_empty_folder_is_refused(tmp_path, layout):
    with pytest.raises(InputError, match=f"holds no piece in the {layout} layout"):
        corpora.find(layout, tmp_path)


def test_dcml_upbeat_and_tie(tmp_path):
    facets = {
        "measures": "mn|act_dur|timesig|mc_offset|keysig \n 0|1/4|3/4|1/2|1 \n 1|3/4|3/4|0|1",
        "notes": "mc|mc_onset|duration|midi|tpc|staff|tied \n 1|0|1/4|62|2|1|1 \n 2|0|1/2|62|2|1|-1",
        "harmonies": "mc|mc_onset|globalkey|localkey|chord \n 1|0|G|I|V \n 2|0|G|I|I",
    }
    for facet, text in facets.items():
        (tmp_path / facet).mkdir()
        (tmp_path / facet / f"a.{facet}.tsv").write_text(table(text))
    labelled = corpora.load(*corpora.find("dcml", tmp_path))
    assert labelled.piece.notes.tolist() == [(0, 3, 62, 2, 0)]
    assert labelled.piece.measures["offset"].tolist() == [2, 0]
    assert [(span.onset, numeral(span.label)) for span in labelled.spans] == [(0, "V"), (1, "I")]


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
def test_dilemmadata_plain_or_gzipped(tmp_path, name):
    header = (
        "ts_beats|ts_beat_type|ks_fifths|pitch|tpc|staff|a_localKey|localkey_is_minor|effective_localkey_is_minor|"
        "quarterbeats_playthrough|duration|is_note_onset|mc_playthrough|mn|beat_float|"
        "valid_chord_label|a_simpleNumeral|a_tonicizedKey|a_root|a_quality|a_bass|changes|figbass"
    )
    rows = [
        "0|1/4|True|1|0|3.0|True|Ger7|G|F#|German augmented sixth chord|Ab||65",
        "1|1/4|False|2|1|1.0|True|Cad|C|G|major triad|G|64.0|",
        "2|1/4|True|2|1|2.0|False|none|C|G|None|G||",
        "7|3/4|True|4|3|1.0|True|V7|C|G|dominant seventh chord|C|4|65",
    ]
    data = table("\n".join([header, *(f"3|4|-3|60|0|1|C|True|True|{row}" for row in rows)])).encode()
    (tmp_path / "DLC/set").mkdir(parents=True)
    (tmp_path / "DLC/set" / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    labelled = corpora.load(*corpora.find("dilemmadata", tmp_path))
    assert labelled.name == "DLC/set/a"
    assert labelled.piece.notes["duration"].tolist() == [2, 1, 3]
    assert labelled.piece.measures[["onset", "offset"]].tolist() == [(0, 2), (1, 0), (4, 0), (7, 0)]
    assert [(span.end, numeral(span.label)) for span in labelled.spans] == [
        (1, "Ger65"),
        (7, "Cad64"),
        (10, "V65"),
    ]


@pytest.mark.parametrize("data", [b"", b"a\tb\n1\t2\n", b"\x00\xff" * 9])
@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
def test_a_broken_table_is_named(tmp_path, name, data):
    (tmp_path / "DLC/set").mkdir(parents=True)
    (tmp_path / "DLC/set" / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: "):
        corpora.load(*corpora.find("dilemmadata", tmp_path))


def test_held_out_labels_equal_the_reference(shared):
    references = shared / "benchmark/reference"
    entries = corpora.find("dilemmadata", shared / "corpora/dilemmadata")
    held_out = [corpora.load(entry) for entry in entries if entry.split in ("validation", "test")]
    assert len(held_out) == 112
    assert [each.name for each in held_out if not equals_reference(each, references)] == []


def test_all_songs_and_mazurkas_load(shared):
    songs = [corpora.load(entry) for entry in corpora.find("when_in_rome", shared / "corpora/when-in-rome")]
    assert len(songs) == 85
    assert sum(check(song).passed for song in songs) == 83  # Two analyses count the bars unlike their scores.
    mazurkas = corpora.find("dcml", shared / "corpora/dcml-chopin-mazurkas")
    assert [check(corpora.load(entry)).passed for entry in mazurkas] == [True] * 11


def test_pop909_takes_chords_and_keys_out_of_the_music(tmp_path):
    chords = [(48, 52, 55, 57), (52, 56, 59), (45, 48, 52), (43, 48, 50), (47, 50, 55), (48, 49, 50)]
    tune, answers = mido.MidiTrack(), mido.MidiTrack()
    for pitches in chords:
        tune.extend([mido.Message("note_on", note=72), mido.Message("note_off", note=72, time=1920)])
        answers.extend(mido.Message("note_on", note=pitch, channel=1) for pitch in pitches)
        answers.extend(
            mido.Message("note_off", note=p, channel=1, time=1920 * (p == pitches[0])) for p in pitches
        )
    (tmp_path / "test").mkdir()
    keys = mido.MidiTrack(
        [mido.MetaMessage("key_signature", key="C"), mido.MetaMessage("key_signature", key="G", time=7680)]
    )
    mido.MidiFile(tracks=[keys, tune, answers]).save(tmp_path / "test/001.mid")
    (song,) = map(corpora.load, corpora.find("pop909", tmp_path))
    assert (song.split, set(song.piece.notes["pitch"]), set(song.piece.measures["signature"])) == (
        "test",
        {72},
        {0},
    )
    assert [f"{span.label.key}: {numeral(span.label, pop=True)}" for span in song.spans[1:4]] == [
        "C: V/vi",
        "C: vi",
        "C: Vsus4",
    ]
    assert [symbol(span.label) for span in song.spans] == ["C6", "E", "Am", "Gsus4", "G/B"]
    assert str(song.spans[-1].label.key) == "G"


def test_the_distant_listening_corpus_gives_cadences(shared):
    entries = corpora.find("dilemmadata", shared / "corpora/dilemmadata")
    (entry,) = (each for each in entries if each.name == "DLC/mozart_piano_sonatas/K545-1")
    arrivals = [(span.cadence, numeral(span.label)) for span in corpora.load(entry).spans if span.cadence]
    assert {("HC", "V"), ("PAC", "I")} <= set(arrivals) and ("PAC", "V") not in arrivals


def test_a_tune_of_a_book_has_labels_and_settings_of_its_own(tmp_path):
    tune = "X:{}\nM:4/4\nL:1/4\nK:C\nV:1\ncegc|\nV:2\nC,4|\n\n"
    (tmp_path / "book.abc").write_text(tune.format(1) + tune.format(3))
    (tmp_path / "book.3.tsv").write_text("# chordpath pins: 2\n# without: 2\nbar\tkey\n1\tC\n")
    (tmp_path / "book.3.pins.tsv").write_text("bar\tkey\n1\tG\n")
    first, third = corpora.find("pairs", tmp_path)
    labelled = corpora.load(third)
    assert (labelled.name, len(labelled.piece.notes), labelled.spans[0].given) == ("book.3", 4, "key")
    with pytest.raises(InputError, match=r"has no labels beside it, such as book\.1\.rntxt"):
        corpora.load(first)


def test_a_dcml_corpus_needs_only_its_scores(shared, tmp_path):
    (tmp_path / "MS3").symlink_to(shared / "corpora/dcml-kinderszenen/MS3")
    labelled = corpora.load(corpora.find("dcml", tmp_path)[0])
    assert (labelled.name, numeral(labelled.spans[1].label), labelled.piece.numerals) == (
        "n01",
        "viio7/V",
        (),
    )
