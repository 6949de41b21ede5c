"""A trained analyser and its file: a zip of `model.json` and, for a full model, the network as ONNX."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chordpath.files import InputError, reading, write_archive
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.paper.scorer import PaperScorer
from chordpath.music.label import QUALITIES
from chordpath.music.labelled import LabelledPiece
from chordpath.music.signatures import is_among, packed, signature, unpacked

FORMAT = 2
# What a full model of format 1 left unsaid.
FORMAT_1_SCORER = {"qualities": QUALITIES[:12], "styles": (), "shape": {}, "margin": 1.0}
SHIPPED = {name: Path(__file__).parents[1] / "models" / f"{name}.model" for name in ("full", "paper")}
MAX_BYTES = 256 * 2**20


class Tuning(NamedTuple):
    weights: np.ndarray
    calibration: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Model:
    """An analyser: a scorer, which gives features, and the weights that LDP has set for them.

    Attributes
    ----------
    scorer
        The network of a full model, or the label set of the paper's.
    weights
        Shape (features,), in the order of `scorer.feature_names`.
    calibration
        Slope and intercept that turn the log odds of the scorer's belief into those of being right.
    card
        Where the model came from, as JSON values.
    by_style
        Other weights and calibrations, for some styles.
    adapted_on
        The signature of each piece that set the weights, by name.

    Examples
    --------
    >>> Model.load("paper").weights.shape
    (12,)
    """

    scorer: NetworkScorer | PaperScorer
    weights: np.ndarray
    calibration: tuple[float, float] = (1.0, 0.0)
    card: dict[str, Any] = field(default_factory=dict)
    by_style: dict[str, Tuning] = field(default_factory=dict)
    adapted_on: dict[str, np.ndarray] = field(default_factory=dict)

    def seen(self, labelled: LabelledPiece) -> bool:
        """Whether this music, under any name and in any key, trained the network or set the weights."""
        is_fitted = isinstance(self.scorer, NetworkScorer) and self.scorer.seen(labelled)
        return is_fitted or is_among(signature(labelled.piece), list(self.adapted_on.values()))

    @property
    def styles(self) -> tuple[str, ...]:
        """The styles that the model tells apart, if any."""
        return self.scorer.styles if isinstance(self.scorer, NetworkScorer) else ()

    def tuning(self, style: str) -> Tuning:
        """The weights and calibration for music of a style."""
        return self.by_style.get(style) or Tuning(self.weights, self.calibration)

    @classmethod
    def load(cls, source: str | Path) -> Model:
        """A shipped model by name, `full` or `paper`, or a model file."""
        path = SHIPPED.get(source, source) if isinstance(source, str) else source
        with reading(path):
            try:
                with zipfile.ZipFile(path) as archive:
                    return cls._unpack(archive)
            except InputError:
                raise
            except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
                raise InputError(f"is not a chordpath model, or is damaged ({error})") from error

    @classmethod
    def _unpack(cls, archive: zipfile.ZipFile) -> Model:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"unpacks to more than {MAX_BYTES >> 20} MB")
        stored = json.loads(archive.read("model.json"))
        if stored["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"has model format {stored['format']}, and this chordpath reads up to {FORMAT}: upgrade it"
            )
        scorer = (
            PaperScorer.from_dict(stored["scorer"])
            if stored["kind"] == "paper"
            else NetworkScorer.from_parts(FORMAT_1_SCORER | stored["scorer"], stored["weights"], archive.read)
        )

        def tuning(part: dict[str, Any]) -> Tuning:
            slope, intercept = map(float, part["calibration"])
            return Tuning(
                np.array([part["weights"][name] for name in scorer.feature_names], float), (slope, intercept)
            )

        by_style = {style: tuning(part) for style, part in stored.get("by_style", {}).items()}
        sizes = stored.get("adapted_on")
        adapted_on = unpacked(sizes, archive.read("adapted.bin")) if sizes else {}
        return cls(scorer, *tuning(stored), stored["card"], by_style, adapted_on)

    def save(self, path: str | Path) -> None:
        """Write the model to a file, which `load` and `--model` read."""

        def named(weights: np.ndarray, calibration: tuple[float, float]) -> dict[str, Any]:
            by_name = dict(zip(self.scorer.feature_names, map(float, weights), strict=True))
            return {"weights": by_name, "calibration": calibration}

        sizes, signatures = packed(self.adapted_on)
        stored = {
            "format": FORMAT,
            "kind": "paper" if isinstance(self.scorer, PaperScorer) else "full",
            **named(self.weights, self.calibration),
            "by_style": {style: named(*tuning) for style, tuning in self.by_style.items()},
            "card": self.card,
            "adapted_on": sizes,
            "scorer": self.scorer.to_dict(),
        }
        attached = self.scorer.attachments if isinstance(self.scorer, NetworkScorer) else {}
        members = {"model.json": json.dumps(stored).encode(), "adapted.bin": signatures, **attached}
        write_archive(path, members.items())
