"""Keys, chord labels, and their places in time. Pitches are spellings (see `pitch`)."""

from typing import Literal, NamedTuple

from chordpath.music.pitch import parse_pitch, pitch_name

# Each quality's tones above the root, on the line of fifths, in the order of its inversions.
# The root of a German or Italian sixth is the raised fourth degree; that of a French sixth is the second.
CHORD_TONES: dict[str, tuple[int, ...]] = {
    "maj": (0, 4, 1),
    "min": (0, -3, 1),
    "dim": (0, -3, -6),
    "aug": (0, 4, 8),
    "dom7": (0, 4, 1, -2),
    "min7": (0, -3, 1, -2),
    "hdim7": (0, -3, -6, -2),
    "dim7": (0, -3, -6, -9),
    "maj7": (0, 4, 1, 5),
    "ger6": (0, -10, -6, -9),
    "it6": (0, -10, -6),
    "fr6": (0, 4, -6, -2),
    "other": (0,),
    "sus2": (0, 2, 1),
    "sus4": (0, -1, 1),
    "dom7sus4": (0, -1, 1, -2),
    "maj6": (0, 4, 1, 3),
    "min6": (0, -3, 1, 3),
    "minmaj7": (0, -3, 1, 5),
    "aug7": (0, 4, 8, -2),
}
QUALITIES = tuple(CHORD_TONES)  # Stored files hold a quality's position, so a new one goes last.
AUGMENTED_SIXTHS = ("ger6", "it6", "fr6")
# Tones that a chord symbol names beside its quality, above the root on the line of fifths. Here too a new one
# goes last. A power chord has the quality `other`, which is a root alone, and adds the fifth.
ADDED_TONES = {"b9": -5, "9": 2, "#9": 9, "11": -1, "#11": 6, "b5": -6, "#5": 8, "b13": -4, "13": 3, "5": 1}
CADENCES = ("PAC", "IAC", "HC", "DC", "EC", "PC")


class Key(NamedTuple):
    """A major or minor key. Its `tonic`, like every pitch of a label, counts fifths from C: F is -1, G is 1.

    >>> Key.parse("f#"), str(Key(-2, minor=False))
    (Key(tonic=6, minor=True), 'Bb')
    """

    tonic: int
    minor: bool

    @classmethod
    def parse(cls, name: str) -> Key:
        """`Bb` is B flat major, `bb` is B flat minor."""
        return cls(parse_pitch(name), name[0].islower())

    @property
    def signature(self) -> int:
        """Sharps, or minus the flats."""
        return self.tonic - 3 * self.minor

    def __str__(self) -> str:
        return pitch_name(self.tonic).lower() if self.minor else pitch_name(self.tonic)


class Chord(NamedTuple):
    """What a chord symbol says: a chord without a key. The bass need not be a chord tone.

    `root` and `bass` count fifths from C. `quality` is as in an analysis's TSV, and `added` holds names such
    as `9` and `#11`. `parse_symbol` makes a chord, and `symbol` names one.
    """

    root: int
    quality: str
    bass: int
    added: tuple[str, ...] = ()  # Names in `ADDED_TONES`.

    def transposed(self, fifths: int) -> Chord:
        return self._replace(root=self.root + fifths, bass=self.bass + fifths)


class Label(NamedTuple):
    """A chord in a key.

    `tonicized` equals `key` unless the chord is applied; for an augmented sixth it always does.
    A cadential six-four is the tonic triad over the dominant bass, with `cadential` set.
    `root` and `bass` count fifths from C. `parse_numeral` makes a label, and `numeral` and `symbol` name one.

    >>> label = Label(Key(0, False), tonicized=Key(1, False), root=2, quality="dom7", bass=6)  # C: V65/V
    >>> label.inversion, label.tones
    (1, (2, 6, 3, 0))
    """

    key: Key
    tonicized: Key
    root: int
    quality: str
    bass: int
    cadential: bool = False

    @property
    def tones(self) -> tuple[int, ...]:
        return tuple(self.root + interval for interval in CHORD_TONES[self.quality])

    @property
    def inversion(self) -> int:
        """0 to 3, and 0 when the bass is no chord tone."""
        return self.tones.index(self.bass) if self.bass in self.tones else 0

    def transposed(self, fifths: int) -> Label:
        return self._replace(
            key=Key(self.key.tonic + fifths, self.key.minor),
            tonicized=Key(self.tonicized.tonic + fifths, self.tonicized.minor),
            root=self.root + fifths,
            bass=self.bass + fifths,
        )


class Span(NamedTuple):
    """A label over a stretch of a piece, in quarter notes. An analysis is a list of these in order.

    Attributes
    ----------
    confidence, runners_up
        The chance that the whole label is right, and the next likeliest labels with theirs.
    added
        Tones beside those of the label, such as `9` and `#11`.
    cadence, cadence_confidence, phrase_end
        One of `PAC IAC HC DC EC PC` if it arrives on this chord, its chance, and whether a phrase ends here.
    """

    onset: float
    duration: float
    label: Label
    confidence: float = 1.0
    runners_up: tuple[tuple[Label, float], ...] = ()
    added: tuple[str, ...] = ()  # Names in `ADDED_TONES`.
    cadence: str = ""  # One of `CADENCES`.
    cadence_confidence: float = 1.0
    phrase_end: bool = False
    given: Literal["all", "chord", "key"] = "all"  # What a reference states. The rest of its label is filler.

    @property
    def end(self) -> float:
        return self.onset + self.duration


class Mark(NamedTuple):
    """What a label file, a pin or a chord symbol says from one moment on.

    That is a whole label with its key, a key alone, a chord alone, or only a cadence. Times are in quarter
    notes. As a pin it holds until `end`, or without one at its `onset` only. A `cadence` of "" forbids one.
    """

    onset: float
    key: Key | None
    label: Label | None = None
    chord: Chord | None = None  # The chord as a symbol gave it. It stands alone if `label` is None.
    end: float | None = None  # A pin holds until then. Without an end it holds at its onset only.
    cadence: str | None = None  # One of `CADENCES`, or "" to say that there is none.
