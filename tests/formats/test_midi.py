"""One progression, saved in every way that MIDI files differ, must read as one piece."""

import struct
from io import BytesIO

import mido
import numpy as np
import pytest

import chordpath
from chordpath.files import InputError
from chordpath.formats.midi.smf import file_bytes, meta, open_midi, track_bytes
from chordpath.formats.pieces import read_piece

CHORDS = [
    (48, 64, 67),
    (53, 65, 69),
    (43, 62, 71),
    (48, 64, 72),
    (45, 60, 76),
    (50, 65, 69),
    (43, 62, 71),
    (48, 64, 72),
]
NOTES = [(4.0 * bar, 4.0, pitch) for bar, chord in enumerate(CHORDS) for pitch in chord]
UPBEAT = [(0.0, 1.0, 67), *((onset + 1, length, pitch) for onset, length, pitch in NOTES)]


def meter(numerator, power=2, tick=0):
    return tick, meta(0x58, bytes([numerator, power, 24, 8]))


def events(notes=NOTES, resolution=480, channel=0, off=0x80):
    ons = [(round(on * resolution), bytes([0x90 + channel, pitch, 80])) for on, _, pitch in notes]
    offs = [
        (round((on + length) * resolution), bytes([off + channel, pitch, 0])) for on, length, pitch in notes
    ]
    return offs + ons


def smf(*tracks, division=480, layout=1):
    data = file_bytes([track_bytes(track) for track in tracks], division)
    return data[:9] + bytes([layout]) + data[10:]


def plain(*extra, notes=NOTES):
    return smf([meter(4), *extra], events(notes))


def jittered(ticks):
    random = np.random.default_rng(0)
    return [(max(tick + int(random.integers(-ticks, ticks + 1)), 0), event) for tick, event in events()]


def pedalled(lift_after):
    pedal = [
        (1920 * bar + delay, bytes([0xB0, 64, depth]))
        for bar in range(9)
        for delay, depth in ((lift_after, 0), (lift_after + 60, 127))
    ]
    return plain(*pedal, notes=[(onset, 1.0, pitch) for onset, _, pitch in NOTES])


def running_status():
    ordered = sorted(events(off=0x90), key=lambda event: event[0])
    between = [b"\xf0\x02\x7e\xf7", meta(1, b"x"), b"\xf8", b"\xf2\x01\x02"]
    rest = [
        (tick, part)
        for index, (tick, event) in enumerate(ordered[1:])
        for part in (between[index % 4], event[1:])
    ]
    return smf([meter(4), ordered[0], *rest])


def by_mido():
    buffer = BytesIO()
    mido.MidiFile(file=BytesIO(plain())).save(file=buffer)
    return buffer.getvalue()


WAYS = {
    "format 1": plain,
    "format 0": lambda: smf([meter(4), *events()], layout=0),
    "format 2": lambda: smf(
        [meter(4), *events(NOTES[:12])], events([(o - 16, d, p) for o, d, p in NOTES[12:]]), layout=2
    ),
    "saved by mido": by_mido,
    "RIFF": lambda: b"RIFF\0\0\0\0RMIDdata" + struct.pack("<I", len(plain())) + plain() + b"LIST\0\0\0\0",
    "resolution 1": lambda: smf([meter(4)], events(resolution=1), division=1),
    "resolution 15360": lambda: smf([meter(4)], events(resolution=15360), division=15360),
    "SMPTE": lambda: smf([meter(4)], events(resolution=500), division=0xE728),
    "SMPTE at 100": lambda: smf(
        [(0, meta(0x51, (600_000).to_bytes(3)))], events(resolution=600), division=0xE728
    ),
    "no meter or tempo": lambda: smf(events()),
    "tempo changes": lambda: plain(
        *((tick, meta(0x51, (400_000 + tick).to_bytes(3))) for tick in range(0, 9000, 77))
    ),
    "drums": lambda: smf([meter(4)], events(), events([(beat, 0.3, 37) for beat in range(40)], channel=9)),
    "sound effects": lambda: smf(events(), [(0, b"\xc1\x7a"), *events([(0, 9, 61)], channel=1)]),
    "velocity 0": lambda: smf([meter(4)], events(off=0x90)),
    "running status and stray bytes": running_status,
    "on before off": lambda: smf([meter(4)], events()[::-1]),
    "overlapping": lambda: plain(
        notes=[(onset, 4.08 if onset < 28 else 4, pitch) for onset, _, pitch in NOTES]
    ),
    "a lost note-off": lambda: smf([meter(4)], events()[1:]),
    "no note-offs": lambda: smf([meter(4)], events()[len(NOTES) :]),
    "doubled note-offs": lambda: smf([meter(4)], events()[:5] + events()),
    "shortened": lambda: plain(notes=[(onset, 3.798, pitch) for onset, _, pitch in NOTES]),
    "a few ticks off": lambda: smf([meter(4)], jittered(8)),
    "pedal": lambda: pedalled(0),
    "pedal changed after the chord": lambda: pedalled(100),
    "pedal never lifted": lambda: plain((0, b"\xb0\x40\x7f")),
    "impossible signatures": lambda: plain(
        (0, meta(0x59, b"\x63\x09")), meter(0), (0, meta(0x51, b"\0\0\0"))
    ),
    "unknown chunk": lambda: plain()[:14] + b"Junk\0\0\0\x04MTrk" + plain()[14:],
    "trailing bytes": lambda: plain() + b"\x1a" * 50,
    "text in any encoding": lambda: plain(
        (0, meta(3, "譜".encode("shift_jis"))), (0, meta(5, b"\xff\0\xe9"))
    ),
    "late end of track": lambda: plain((10_000_000, meta(1, b"end"))),
}


@pytest.fixture
def read(tmp_path):
    def read(data, name="piece.mid", **options):
        (tmp_path / name).write_bytes(data)
        return read_piece(tmp_path / name, **options)

    return read


def heard(piece):
    return piece.notes[["onset", "duration", "pitch"]].tolist()


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_piece(read, way):
    piece = read(WAYS[way]())
    assert heard(piece) == NOTES
    assert piece.measures[["onset", "number", "numerator"]].tolist() == [(4 * n, n + 1, 4) for n in range(8)]
    assert not piece.live


@pytest.mark.parametrize("name", ["a.MID", "a.midi", "a.Kar", "a.rmi"])
def test_suffixes(read, name):
    assert heard(read(plain(), name)) == NOTES


@pytest.mark.parametrize(
    ("meters", "silence"),
    [
        ([meter(1), meter(4, tick=480)], 0),
        ([meter(4), meter(4, tick=480)], 0),
        ([meter(4)], 3),
        ([meter(4)], 0),
        ([], 0),
    ],
    ids=["short bar", "restated meter", "padded", "shifted grid", "no meter"],
)
def test_a_pickup_is_beat_four_of_bar_zero_and_no_note_moves(read, meters, silence):
    notes = [(onset + silence, length, pitch) for onset, length, pitch in UPBEAT]
    piece = read(smf(meters, events(notes)))
    index, beats = piece.locate(np.unique(piece.notes["onset"]))
    assert heard(piece) == notes
    assert piece.measures["number"][index].tolist() == list(range(9))
    assert beats.tolist() == [4] + [1] * 8


def test_the_halves_of_a_split_bar_share_its_number(read):
    piece = read(plain(meter(3, tick=1920), meter(1, tick=3360), meter(4, tick=3840)))
    assert piece.measures[["number", "numerator", "offset"]][:4].tolist() == [
        (1, 4, 0),
        (2, 4, 0),
        (2, 4, 3),
        (3, 4, 0),
    ]


def test_a_new_meter_may_start_with_a_pickup(read):
    second = [(32, 1, 67), *((33 + onset * 0.75, 3, pitch) for onset, _, pitch in NOTES)]
    measures = read(plain(meter(3, tick=32 * 480), notes=NOTES + second)).measures
    assert measures[["onset", "numerator", "offset"]][7:10].tolist() == [(28, 4, 0), (32, 3, 2), (33, 3, 0)]


def test_a_waltz_without_a_meter_is_in_three(read):
    waltz = [(3 * bar, 1, chord[0]) for bar, chord in enumerate(CHORDS * 2)]
    waltz += [
        (3 * bar + beat, 1, p) for bar, chord in enumerate(CHORDS * 2) for beat in (1, 2) for p in chord[1:]
    ]
    assert read(smf(events(waltz))).measures[["onset", "numerator"]].tolist() == [
        (3 * n, 3) for n in range(16)
    ]


@pytest.mark.parametrize("resolution", [256, 480, 1024])
def test_tuplets_are_exact(read, resolution):
    notes = [
        (beat + step / size, 1 / size, 60 + step)
        for beat, size in enumerate((3, 5, 6, 7, 4, 8, 12, 2))
        for step in range(size)
    ]
    notes += [(8 + step / 4, 0.25, 50 + step % 2) for step in range(32)]
    piece = read(smf([meter(4)], events(notes, resolution), division=resolution))
    np.testing.assert_allclose(heard(piece), notes, atol=1e-12)


def test_a_zero_length_note_does_not_put_later_ones_out_of_step(read):
    notes = [(0, 0, 60), (1, 1, 60), (4, 1, 60)]
    assert heard(read(plain(notes=notes))) == notes


def test_the_pedal_holds_a_broken_chord_but_not_a_scale(read):
    pedal = (0, b"\xb0\x40\x7f"), (1920, b"\xb0\x40\0")
    scale = [(beat, 1, pitch) for beat, pitch in enumerate((60, 62, 64, 65))]
    broken = [(beat, 1, pitch) for beat, pitch in enumerate((48, 55, 64, 72))]
    assert heard(read(plain(*pedal, notes=scale))) == scale
    assert read(plain(*pedal, notes=broken)).notes["duration"].tolist() == [4, 3, 2, 1]
    assert read(plain(*pedal, notes=broken)).unpedalled["duration"].tolist() == [1] * 4


def control(tick, number, value=127, channel=0):
    return tick, bytes([0xB0 + channel, number, value])


def named(name, notes, *extra, **options):
    return [(0, meta(3, name)), *extra, *events(notes, **options)]


@pytest.mark.parametrize("port", [meta(0x21, b"\x01"), meta(0x09, b"Second synthesizer")])
def test_programs_tuning_and_pedals_belong_to_a_port(read, port):
    first = [(0, meta(0x09, b"First synthesizer")), *events([(0, 1, 48), (3, 1, 72)])]
    up_a_tone = [control(0, 101, 0), control(0, 100, 2), control(0, 6, 66), control(0, 64)]
    taiko = [(0, port), (0, b"\xc0\x74"), *events([(0, 1, 61)])]
    assert heard(read(smf(first, taiko))) == [(0, 1, 48), (3, 1, 72)]
    tuned = [(0, port), *up_a_tone, *events([(0, 4, 60)])]
    assert heard(read(smf(first, tuned))) == [(0, 1, 48), (0, 4, 62), (3, 1, 72)]


@pytest.mark.parametrize(
    ("controls", "lengths"),
    [
        ([control(240, 66), control(1920, 66, 0)], [4, 1, 1]),
        ([control(240, 66), control(1440, 121, 0)], [3, 1, 1]),
        ([control(0, 64), control(1440, 121, 0)], [3, 2, 1]),
        ([control(0, 64), control(960, 120, 0), control(2880, 64, 0)], [2, 1, 1]),
        ([control(240, 123, 0)], [0.5, 1, 1]),
    ],
    ids=["sostenuto", "sostenuto reset", "sustain reset", "all sound off", "all notes off"],
)
def test_controllers_hold_and_lift_notes(read, controls, lengths):
    piece = read(plain(*controls, notes=[(0, 1, 36), (1, 1, 55), (7, 1, 72)]))
    assert piece.notes["duration"].tolist() == lengths


@pytest.mark.parametrize(
    ("setting", "channel", "pitches"),
    [
        (control(0, 0, 121, channel=9), 9, [48, 60]),
        (control(0, 0, 0, channel=9), 9, [48]),
        (control(0, 0, 120, channel=3), 3, [48]),
        ((0, b"\xf0\x08\x43\x10\x4c\x08\x03\x07\x02\xf7"), 3, [48]),
        ((0, b"\xf0\x07\x7f\x7f\x04\x04\x00\x42\xf7"), 3, [50, 62]),
    ],
    ids=["melodic bank", "bank 0", "drum bank", "XG drum part", "master tuning"],
)
def test_banks_and_system_messages(read, setting, channel, pitches):
    piece = read(smf(events([(0, 4, 48)]), [setting, *events([(0, 4, 60)], channel=channel)]))
    assert piece.notes["pitch"].tolist() == pitches


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        *[(name, False) for name in (b"Drums", b"808_Kick", b"HI-HAT 2", b"Bass Drum", b"Schlagzeug")],
        *[(name, True) for name in (b"Steel Drums", b"Drum & Bass", b"Percussive Organ", b"Tomas")],
    ],
)
def test_a_drum_track_is_known_by_its_name(read, name, kept):
    piece = read(smf([meter(4)], events(), named(name, [(0, 1, 42), (1, 1, 42)])))
    assert (42 in piece.notes["pitch"], not piece.notices) == (kept, kept)


def test_a_drum_track_is_known_by_its_beat(read):
    beat = [(step / 2, 0.25, 42) for step in range(32)] + [(n, 0.25, 36 + n % 2 * 2) for n in range(16)]
    piece = read(smf([meter(4)], events(), named(b"Track 2", beat)))
    assert heard(piece) == NOTES
    assert piece.notices == ("left out 48 notes of track 'Track 2' as drums or sound effects",)
    assert heard(read(smf([meter(4)], named(b"Drums", NOTES)))) == NOTES


@pytest.mark.parametrize(
    ("key", "beats", "is_kit"),
    [(42, 32, True), (51, 16, True), (42, 8, False), (38, 32, False)],
    ids=["hi-hat", "ride in half", "a short fill", "side drum"],
)
def test_a_drum_kit_that_keeps_time_makes_the_style_pop(read, key, beats, is_kit):
    piece = read(smf([meter(4)], events(), named(b"Drums", [(n, 0.25, key) for n in range(beats)])))
    assert piece.drum_kit == is_kit
    assert (chordpath.analyze(piece).style == "pop") == is_kit
    assert chordpath.analyze(piece, style="chorale").style == "chorale"


@pytest.mark.parametrize("keys", [(0, 1), (12, 14), (24, 23), (120, 121)])
def test_key_switches_are_left_out_with_a_notice(read, keys):
    piece = read(plain(notes=NOTES + [(4 * bar, 0.25, keys[bar % 2]) for bar in range(8)]))
    assert heard(piece) == NOTES
    assert "8 notes of track 2 as key switches" in piece.notices[0]


def test_a_deep_bass_is_no_key_switch(read):
    notes = [(0, 4, 24), (0, 4, 60), (4, 4, 23), (4, 4, 62), (8, 4, 19), (8, 4, 62)]
    assert heard(read(plain(notes=notes))) == notes


@pytest.mark.parametrize(
    ("name", "encoding"), [("Flûte", "cp1252"), ("ピアノ", "shift_jis"), ("Flûte", "utf-8")]
)
def test_track_names_in_the_usual_encodings(read, name, encoding):
    data = smf([meter(4)], named(name.encode(encoding), [(0, 1, 90)]), events())
    assert heard(read(data, without_parts=[name])) == NOTES


def test_smpte_ticks_and_quarters_are_inverse(tmp_path):
    (tmp_path / "a.mid").write_bytes(smf([(1000, meta(0x51, (250_000).to_bytes(3)))], division=0xE728))
    file = open_midi(tmp_path / "a.mid")
    assert file.quarters(np.array([500, 1500])).tolist() == [1, 4]
    assert file.ticks_at(np.array([0.5, 1.5])).tolist() == [500, 1500]


def test_parts_are_left_out_by_name_or_number(read):
    data = smf([meter(4)], [(0, meta(3, b"Flute")), *events([(0, 1, 90)])], events())
    assert read(data).parts == ("Flute", "Part 2")
    for unwanted in (["flute"], [1], ["1"], "Flute"):
        assert heard(read(data, without_parts=unwanted)) == NOTES
    with pytest.raises(InputError, match="has no part 'Oboe'; its parts are 1 'Flute', 2 'Part 2'"):
        read(data, without_parts=["Oboe"])
    with pytest.raises(InputError, match="left out"):
        read(data, without_parts=[1, 2])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"<html>", "is not a MIDI file"),
        (plain(notes=[]), "has no pitched notes"),
        (smf(events(channel=9)), "has no pitched notes"),
        (smf(events(), division=0), "resolution of zero"),
        (plain(notes=[(0, 1, 60), (250_000, 1, 60)]), "more than 200,000 quarter notes"),
        (smf([meter(2, 6)], events([(0, 9000, 60)])), "more than 50,000 measures"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(read, data, cause):
    with pytest.raises(InputError, match=rf"piece\.mid: .*{cause}"):
        read(data)


def test_a_file_cut_anywhere_is_refused(read):
    data = plain()
    for size in range(4, len(data) - 1):
        with pytest.raises(InputError, match="cut short"):
            read(data[:size])


def test_every_way_of_saving_gives_one_analysis(tmp_path):
    def numerals(data):
        (tmp_path / "piece.mid").write_bytes(data)
        return (
            chordpath.analyze(tmp_path / "piece.mid")
            .to_frame()[["onset", "key", "numeral"]]
            .to_numpy()
            .tolist()
        )

    expected = numerals(plain())
    assert expected[0] == [0, "C", "I"]
    assert {way: found for way, save in WAYS.items() if (found := numerals(save())) != expected} == {}
