"""Keys, chord labels, and their places in time. Pitches are spellings (see `pitch`)."""

from typing import NamedTuple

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
}
QUALITIES = tuple(CHORD_TONES)
AUGMENTED_SIXTHS = ("ger6", "it6", "fr6")


class Key(NamedTuple):
    tonic: int
    minor: bool

    @classmethod
    def parse(cls, name: str) -> "Key":
        """`Bb` is B flat major, `bb` is B flat minor."""
        return cls(parse_pitch(name), name[0].islower())

    @property
    def signature(self) -> int:
        """Sharps, or minus the flats."""
        return self.tonic - 3 * self.minor

    def __str__(self) -> str:
        return pitch_name(self.tonic).lower() if self.minor else pitch_name(self.tonic)


class Label(NamedTuple):
    """A chord in a key.

    `tonicized` equals `key` unless the chord is applied; for an augmented sixth it always does.
    A cadential six-four is the tonic triad over the dominant bass, with `cadential` set.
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

    def transposed(self, fifths: int) -> "Label":
        return self._replace(
            key=Key(self.key.tonic + fifths, self.key.minor),
            tonicized=Key(self.tonicized.tonic + fifths, self.tonicized.minor),
            root=self.root + fifths,
            bass=self.bass + fifths,
        )


class Span(NamedTuple):
    """A label over a stretch of a piece, in quarter notes. An analysis is a list of these in order."""

    onset: float
    duration: float
    label: Label
    confidence: float = 1.0
    runners_up: tuple[tuple[Label, float], ...] = ()

    @property
    def end(self) -> float:
        return self.onset + self.duration


class Mark(NamedTuple):
    """What a label file says at one moment: a key, and a chord in it unless `label` is None."""

    onset: float
    key: Key
    label: Label | None = None
