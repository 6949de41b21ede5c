"""Generated pieces whose labels are right by construction: textbook progressions, jazz, rock, blues."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator

from chordpath.music.label import ADDED_TONES, Key, Label, Span
from chordpath.music.labelled import LabelledPiece
from chordpath.music.numeral import parse_numeral
from chordpath.music.piece import MEASURE, NOTE, Piece
from chordpath.music.pitch import pitch_class

# Never generated, so that they can test a model.
HELD_OUT = (
    "I IV I", "I V I", "I IV V I", "I ii V I", "I vi IV V I", "I V vi IV I", "I ii6 V7 I", "I V7/IV IV V I",
    "I IV Cad64 V7 I", "I vi ii65 V7 I", "I V7/V V I", "I iii IV V I", "I IV V vi", "I vi ii V", "ii7 V7 I",
    "I V43 I6 IV V I", "I viio6 I6 ii6 V I", "I IV viio iii vi ii V I", "I V7/vi vi IV V I", "I IV iv I",
    "I V6 vi iii IV I IV V I", "I V7/ii ii V7 I", "i iv i", "i V i", "i iv V i", "i iio6 V7 i", "i It6 V i",
    "i VI iv V i", "i N6 V i", "i Ger65 Cad64 V i", "i Fr43 V i", "i viio7 i", "i iv V VI", "i iv6 V",
    "i iv VII III VI iio V i", "i VII VI V i",
)  # fmt: skip
# In major and in minor keys, each degree's forms and the degrees that may follow it. Repeats add weight.
DEGREES = (
    {
        "I": ("I I I I6", "IV IV IV V V V V ii ii vi vi iii vii I iv"),
        "ii": ("ii ii ii6 ii6 ii7 ii65 ii42 ii43", "V V V V V V vii iii I"),
        "iii": ("iii iii iii iii6 iii7", "vi vi IV IV ii"),
        "IV": ("IV IV IV IV IV IV6 IV64 IVM7", "V V V V I I I ii vii iv iv"),
        "V": ("V V V V V V7 V7 V7 V6 V65 V43 V42 V64", "I I I I I I I vi vi IV V"),
        "vi": ("vi vi vi vi vi6 vi7", "ii ii IV IV V V iii I"),
        "vii": ("viio viio6 viio6 viio7 viiø7", "I I I I iii"),
        "iv": ("iv iv iv iv6 bVI iiø65 N6", "I I V V"),
    },
    {
        "I": ("i i i i6", "iv iv iv V V V V ii ii VI VI III VII vii I v N"),
        "ii": ("iio iio6 iio6 iiø7 iiø65 iiø43 iiø42", "V V V V vii"),
        "III": ("III III III III6", "iv VI VI ii VII"),
        "iv": ("iv iv iv iv iv6 iv6 iv64 iv7", "V V V V I I I ii VII N"),
        "V": ("V V V V V V7 V7 V7 V6 V65 V43 V42 V64", "I I I I I I I VI VI V"),
        "v": ("v v6", "VI iv"),
        "VI": ("VI VI VI VI6 VIM7", "ii ii iv iv V V III N"),
        "VII": ("VII VII VII6", "III III VI I"),
        "vii": ("viio6 viio7 viio7 viio65 viio43", "I"),
        "N": ("N6", "V"),
    },
)
APPLIED = "V V V7 V7 V7 V6 V65 V65 V43 V42 viio7 viio6"
SIXTHS = "It6 It6 Ger65 Ger65 Fr43"
# For jazz and pop: each root on the line of fifths, its qualities, and the roots that may follow it.
CHANGES = (
    {
        0: ("maj maj maj7 maj7 maj6 maj6 sus2", (2, 2, 4, -1, -1, 1, 1, 3, 3, 0, 0, -2, 6)),
        2: ("min7 min7 min7 min", (1, 1, 1, 1, -5, 4)),
        4: ("min7 min7 min", (3, 3, -1, 2)),
        -1: ("maj maj maj7 maj7 maj6 sus2 sus2 min6 min", (1, 1, 0, 0, 4, 2, -1, -2)),
        1: ("dom7 dom7 dom7 dom7 dom7sus4 dom7sus4 sus4 maj maj aug7", (0, 0, 0, 0, 3, 1, 1, -1)),
        3: ("min min min7 min7", (2, 2, -1, -1, 1, 4)),
        6: ("hdim7 dim7", (1,)),
        -2: ("maj dom7", (0, 0, -1)),
        -5: ("dom7", (0,)),
    },
    {
        0: ("min min min7 min7 min6 minmaj7 sus2", (2, 2, -1, -1, -4, -4, -2, 1, 0)),
        2: ("hdim7", (1, 1, 1, -5)),
        -3: ("maj maj7 maj6", (-4, -1, 2, -2)),
        -1: ("min min7 min7 min6", (1, 1, -2, 0)),
        1: ("dom7 dom7 dom7 dom7sus4 sus4 aug7 min7", (0, 0, 0, -4, 1)),
        -4: ("maj maj7 maj7", (2, 1, -2, -1)),
        -2: ("maj dom7", (-3, -3, 0, -4)),
        -5: ("dom7", (0,)),
    },
)
# Rock and blues, in major and in minor. Their keys lie outside the scales that the corpora keep to.
VAMPS = (
    (
        "I bVII IV", "I bVII", "I IV bVII", "I bIII IV", "I bVI bVII", "I bIII bVII IV", "I V bVII IV",
        "I v IV", "I v7", "I bVII bVI V", "I bVI IV", "I iv bVII", "Idom7 IVdom7", "Idom7 bVII IV",
    ),
    ("i IV", "i7 IVdom7", "i bIII IV", "i bVII IV", "i bIII bVII IV", "i7 ii7", "i7 v7", "i bII"),
)  # fmt: skip
BLUES = (  # The choices for each of the twelve bars.
    "Idom7 Idom7|IVdom7 Idom7 Idom7 IVdom7 IVdom7 Idom7 Idom7 V7 IVdom7|IVdom7|V7 Idom7 Idom7|V7",
    "i7 i7|iv7 i7 i7 iv7 iv7 i7 i7 V7|v7|bVIdom7 V7|iv7 i7 i7|V7",
)
PENTATONIC = ((0, 2, 4, 1, 3), (0, -3, -1, 1, -2))  # In fifths from the tonic. A blues may use either.
EXTENSIONS = {
    "maj": ("", "", "9"), "min": ("", "", "9"), "maj6": ("", "9"), "min6": ("", "", "9"),
    "maj7": ("", "", "9", "9", "9 #11", "9 13"), "min7": ("", "", "9", "9", "11", "9 11"),
    "dom7": ("", "", "", "9", "13", "9 13", "b9", "#9", "#9", "b9 b13", "9 #11"), "dom7sus4": ("", "", "9"),
}  # fmt: skip
METERS = {0.5: (2, 4), 1: (4, 4, 4, 3, 2), 2: (4, 4, 4, 2), 3: (3,), 4: (4,), 8: (4,)}  # By a chord's length.
WEIGHT = 0.2  # A fifth of them in each epoch, so that none is learned by heart.

type Voicing = list[tuple[int, int]]  # The pitch and spelling of each note, from the bass up.


def generate(count: int, seed: int = 0) -> list[LabelledPiece]:
    """`count` short pieces in any key, texture and meter. A quarter are jazz, and an eighth rock."""
    random, pieces = np.random.default_rng(seed), []
    for number in range(count):
        minor = bool(random.random() < 0.4)
        key = Key(int(random.integers(-6, 7)) + 3 * minor, minor)
        if (kind := random.random()) < 3 / 8:
            spans, style = (_rock if kind < 1 / 8 else _changes)(key, random), "pop"
            voicings = [_jazz_voicing(span, random) for span in spans]
        else:
            numerals = _progression(key, random)
            spans = _with_cadence([Span(0, 0, parse_numeral(text, key)) for text in numerals])
            voicings = _voicings([span.label for span in spans], random)
            style = _pick(random, "classical classical chorale")
        made = _performed(f"exercises/{number}", spans, voicings, random)
        piece = _with_melody(made, random) if kind < 1 / 16 else made.piece
        pieces.append(replace(made, piece=piece, style=style, weight=WEIGHT))
    return pieces


def block_chords(numerals: str, key: Key, length: float, seed: int = 0) -> LabelledPiece:
    """A progression such as "I IV V I" in 4/4, each chord `length` quarter notes long, voiced at random."""
    labels = [parse_numeral(text, key) for text in numerals.split()]
    voicings = _voicings(labels, np.random.default_rng(seed))
    notes = [(at * length, length, *note, 0) for at, chord in enumerate(voicings) for note in chord]
    spans = [Span(at * length, length, label) for at, label in enumerate(labels)]
    return LabelledPiece(f"{key}: {numerals}", _piece(notes, 4, 0), spans)


def _pick(random: Generator, words: str) -> str:
    choices = words.split()
    return choices[random.integers(len(choices))]


def _progression(key: Key, random: Generator) -> list[str]:
    """A walk that shows its key: it starts on the tonic, or else ends with an authentic cadence."""
    table, length = DEGREES[key.minor], random.choice([2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8, 10, 14, 20])
    degrees = [_pick(random, "I " * 14 + ("V ii iv" if key.minor else "V ii ii IV vi"))]
    while len(degrees) < length or not _may_end(degrees, random):
        degrees.append(_pick(random, table[degrees[-1]][1]))
    plain, chromatic = random.random() < 0.4, float(random.choice([0, 0, 0.2, 0.4]))
    numerals: list[str] = []
    for place, degree in enumerate(degrees):
        triad, is_outer = table[degree][0].split()[0], place in (0, len(degrees) - 1)
        numeral = triad if is_outer or (plain and degree != "V") else _pick(random, table[degree][0])
        if degree == "V" and (plain or (place == len(degrees) - 2 and random.random() < 0.6)):
            numeral = _pick(random, "V V V7")
        if place and numeral in ("V", "V7") and degrees[place - 1] != "V":
            numerals += [_pick(random, SIXTHS)] * (random.random() < chromatic * (1.2 if key.minor else 0.4))
            numerals += ["Cad64"] * (random.random() < 0.2 * (not plain))
        can_be_goal = degree not in ("I", "N", "v", "VII") and "o" not in triad and numeral.startswith(triad)
        if place and can_be_goal and numerals[-1][0] in "IViv" and random.random() < chromatic:
            applied = _pick(random, "V7 V7 V65 V42" if degree in ("IV", "III", "VI") else APPLIED)
            numerals += [f"{applied}/{triad}"] * (degree != "III" and numerals[-1] != "It6")
        numerals += [numeral] * (numerals[-1:] != [numeral])
    if key.minor and degrees[-2:] == ["V", "I"] and numerals[0] == "i" and random.random() < 0.1:
        numerals[-1] = "I"
    return _progression(key, random) if " ".join(numerals) in HELD_OUT else numerals


def _may_end(degrees: list[str], random: Generator) -> bool:
    *_, before, last = degrees
    if degrees[0] != "I" or last == "I":
        return last == "I" and (before == "V" or degrees[0] == "I")
    is_deceptive = before == "V" and last.upper() == "VI"
    return len(degrees) > 2 and random.random() < (0.3 if is_deceptive else 0.15 * (last == "V"))


def _with_cadence(spans: list[Span]) -> list[Span]:
    """The cadence of a single phrase. `_performed` tells a perfect one from an imperfect one."""
    if not 2 < len(spans) <= 9:
        return spans
    before, last = (span.label for span in spans[-2:])
    motion = (before.root - before.key.tonic, last.root - last.key.tonic)
    authentic = "PAC" if before.inversion == 0 else "IAC"
    kinds = {(1, 0): authentic, (5, 0): "IAC", (-1, 0): "PC", (1, 3): "DC", (1, -4): "DC"}
    cadence = "HC" if motion[1] == 1 else kinds.get(motion, "")
    return [*spans[:-1], spans[-1]._replace(cadence=cadence, phrase_end=True)]


def _changes(key: Key, random: Generator) -> list[Span]:
    table, length = CHANGES[key.minor], random.integers(3, 16)
    roots = [0 if random.random() < 0.75 else 2]
    while len(roots) < length or roots[-1]:
        roots.append(int(random.choice(table[roots[-1]][1])))
    labels: list[Label] = []
    for place, degree in enumerate(roots):
        root, quality = key.tonic + degree, _pick(random, table[degree][0])
        if place and degree in (2, 3, -1) and quality[:3] in ("maj", "min") and random.random() < 0.2:
            goal = Key(root, degree > 0 or key.minor)
            labels.append(Label(key, goal, root + 1, "dom7", root + 1))
        label = Label(key, key, root, quality, root)
        if quality in ("maj", "min") and 0 < place < len(roots) - 1 and random.random() < 0.4:
            pedal = {-1: key.tonic + 1, 1: key.tonic, -2: key.tonic}.get(degree, root)  # F/G, G/C, Bb/C
            label = label._replace(bass=int(random.choice([label.tones[1], label.tones[2], pedal, pedal])))
        labels.append(label)
    extended = random.random() < 0.75
    options = (EXTENSIONS.get(label.quality, ("",)) if extended else ("",) for label in labels)
    return [
        Span(0, 0, label, added=tuple(random.choice(tones).split()) * (label.bass == label.root))
        for label, tones in zip(labels, options, strict=True)
    ]


def _rock(key: Key, random: Generator) -> list[Span]:
    """A twelve-bar blues, or a few turns of a vamp, which mostly comes home at the end."""
    if random.random() < 0.3:
        numerals = [_pick(random, bar.replace("|", " ")) for bar in BLUES[key.minor].split()]
    else:
        vamp = random.choice(VAMPS[key.minor]).split()
        turn = vamp + vamp[:1] * (len(vamp) == 3)
        numerals = turn * int(random.integers(1, 5)) + vamp[:1] * (len(turn) == 2 or random.random() < 0.7)
    return [Span(0, 0, parse_numeral(text, key)) for text in numerals]


def _with_melody(made: LabelledPiece, random: Generator) -> Piece:
    """Eighth notes above the chords: mostly their tones on the beat, and pentatonic ones between."""
    key, pitch, notes = made.spans[0].label.key, 74, []
    is_blue = key.minor or random.random() < 0.5
    for span in made.spans:
        for onset in np.arange(span.onset, span.end, 0.5):
            in_chord = random.random() < (0.3 if onset % 1 else 0.7)
            tones = span.label.tones if in_chord else [key.tonic + each for each in PENTATONIC[is_blue]]
            pitch, spelling = _above(min(max(pitch - 5, 64), 76), int(random.choice(tones)))
            notes += [(onset, 0.5, pitch, spelling, 1)] * (random.random() < 0.7)
    return replace(made.piece, notes=np.concatenate([made.piece.notes, np.array(notes, NOTE)]))


def _above(floor: int, spelling: int) -> tuple[int, int]:
    return floor + (pitch_class(spelling) - floor) % 12, spelling


def _stacked(floor: int, spellings: list[int]) -> Voicing:
    notes = [_above(floor, spellings[0])]
    for spelling in spellings[1:]:
        notes.append(_above(notes[-1][0] + 1, spelling))
    return notes


def _jazz_voicing(span: Span, random: Generator) -> Voicing:
    """The bass, and over it the chord. An extended chord often leaves out its root and its plain fifth."""
    label, is_rich = span.label, len(span.label.tones) == 4
    tones = [
        tone
        for tone in label.tones
        if not (is_rich and tone == label.root + 1 and random.random() < (0.6 if span.added else 0.15))
        and not (tone == label.bass and random.random() < (0.7 if span.added or is_rich else 0.2))
    ] + [label.root + ADDED_TONES[name] for name in span.added]
    bass, floor = _above(int(random.integers(36, 45)), label.bass), int(random.integers(50, 62))
    if random.random() < 0.5:
        return [bass, *sorted(_above(max(floor, bass[0] + 1), tone) for tone in tones)]
    return [bass, *_stacked(bass[0] + int(random.integers(1, 12)), tones)]


def _voicings(labels: list[Label], random: Generator) -> list[Voicing]:
    """The chords in one texture: in four parts, within an octave, in thirds over a bass, close or open."""
    texture = _pick(random, "parts parts parts parts folded folded thirds close open open")
    low, floor = int(random.integers(36, 49)), int(random.integers(55, 65))
    floor = max(floor, low + 12)
    voicings: list[Voicing] = []
    for label in labels:
        tones, bass = list(label.tones), _above(low, label.bass)
        if texture == "folded":
            voicings.append([bass, *sorted(_above(floor, tone) for tone in tones)])
        elif texture == "thirds":
            voicings.append([bass, *_stacked(floor, tones)])
        elif texture == "close":
            turned = tones[label.inversion :] + tones[: label.inversion]
            voicings.append(_stacked(floor - 7, turned))
        elif texture == "open":
            upper = [tone for tone in tones if tone != label.bass] + [label.root] * (len(tones) == 3)
            voicings.append(_stacked(low + 4, [label.bass, *random.permutation(upper).tolist()]))
        else:
            last = voicings[-1][1:] if voicings else [(floor + 4 * part, 0) for part in range(3)]
            voicings.append([bass, *_led(last, label, bass[0], random)])
    return voicings


def _led(last: Voicing, label: Label, bass: int, random: Generator) -> Voicing:
    """Three upper parts that move little. Now and then a dominant seventh lacks its fifth."""
    needed = set(label.tones) - {label.bass}
    if label.quality == "dom7" and label.inversion == 0 and random.random() < 0.3:
        needed.remove(label.root + 1)
    choices = ([_above(max(pitch - 5, bass + 1), tone) for tone in label.tones] for pitch, _ in last)
    complete = (sorted(parts) for parts in product(*choices) if needed <= {tone for _, tone in parts})
    return min(
        complete,
        key=lambda parts: (
            sum(abs(new[0] - old[0]) for new, old in zip(parts, last, strict=True))
            + 3 * sum(a[0] == b[0] for a, b in pairwise(parts))
            + 2 * random.random()
        ),
    )


def _performed(name: str, spans: list[Span], voicings: list[Voicing], random: Generator) -> LabelledPiece:
    """The chords in time: held, repeated, broken, or as a bass with afterbeats."""
    length = float(random.choice([0.5, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 8]))
    pattern = _pick(random, "held " * 9 + "repeated broken afterbeats afterbeats") if length > 1 else "held"
    beats, touch = int(random.choice(METERS[length])), random.choice([1, 1, 1, 1, 0.9, 0.5])
    notes: list[tuple[float, float, int, int, int]] = []
    timed, onset, uneven = [], 0.0, random.random() < 0.2
    for place, (span, voicing) in enumerate(zip(spans, voicings, strict=True)):
        is_last = place == len(spans) - 1
        duration = length * (2 if random.random() < (0.4 if is_last else 0.3 * uneven) else 1)
        strokes = [voicing] * (1 if pattern == "held" or is_last else int(duration))
        if pattern == "afterbeats" and not is_last:
            period = 3 if beats == 3 else min(int(length), 4)
            strokes = [voicing[1:] if at % period else voicing[:1] for at in range(len(strokes))]
        elif pattern == "broken" and not is_last and len(voicing) <= 2 * duration:
            strokes = [[voicing[at % len(voicing)]] for at in range(int(2 * duration))]
        step = duration / len(strokes)
        notes += [(onset + at * step, step * touch, *n, 0) for at, chord in enumerate(strokes) for n in chord]
        if span.cadence == "PAC" and voicing[-1][1] != span.label.key.tonic:
            span = span._replace(cadence="IAC")
        timed.append(span._replace(onset=onset, duration=duration))
        onset += duration
    offset = beats - 1 if length == 1 and random.random() < 0.15 else 0
    return LabelledPiece(name, _piece(notes, beats, offset), timed, "exercises")


def _piece(notes: list[tuple[float, float, int, int, int]], beats: int, offset: int) -> Piece:
    """In bars of so many quarter notes, of which the first lacks `offset`."""
    end = max(onset + duration for onset, duration, *_ in notes)
    measures = np.array(
        [(line, beats, bar, 0, beats, 4, 0, 0) for bar, line in enumerate(np.arange(-offset, end, beats), 1)],
        MEASURE,
    )
    measures[["onset", "duration", "offset"]][0] = 0, beats - offset, offset
    return Piece(np.array(notes, NOTE), measures)
