"""A trained analyser and its file: a zip of `model.json` and, for a full model, the network as ONNX."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from chordpath.files import InputError, reading, replacing
from chordpath.harmony.full.scorer import NetworkScorer
from chordpath.harmony.paper.scorer import PaperScorer

FORMAT = 1
SHIPPED = {name: Path(__file__).parents[1] / "models" / f"{name}.model" for name in ("full", "paper")}
MAX_BYTES = 256 * 2**20


@dataclass(frozen=True, eq=False)
class Model:
    scorer: NetworkScorer | PaperScorer
    weights: np.ndarray
    calibration: tuple[float, float] = (1.0, 0.0)  # Slope and intercept on the log odds of the belief.
    card: dict[str, Any] = field(default_factory=dict)  # Where it came from, as JSON values.

    @classmethod
    def load(cls, source: str | Path) -> "Model":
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
    def _unpack(cls, archive: zipfile.ZipFile) -> "Model":
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"unpacks to more than {MAX_BYTES >> 20} MB")
        stored = json.loads(archive.read("model.json"))
        if stored["format"] != FORMAT:
            raise InputError(
                f"has model format {stored['format']}, and this chordpath reads {FORMAT}: upgrade it"
            )
        scorer = (
            PaperScorer.from_dict(stored["scorer"])
            if stored["kind"] == "paper"
            else NetworkScorer.from_parts(stored["scorer"], archive.read)
        )
        weights = np.array([stored["weights"][name] for name in scorer.feature_names], float)
        slope, intercept = stored["calibration"]
        return cls(scorer, weights, (float(slope), float(intercept)), stored["card"])

    def save(self, path: str | Path) -> None:
        stored = {
            "format": FORMAT,
            "kind": "paper" if isinstance(self.scorer, PaperScorer) else "full",
            "weights": dict(zip(self.scorer.feature_names, map(float, self.weights), strict=True)),
            "calibration": self.calibration,
            "card": self.card,
            "scorer": self.scorer.to_dict(),
        }
        attached = self.scorer.attachments if isinstance(self.scorer, NetworkScorer) else {}
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            for name, content in {"model.json": json.dumps(stored).encode(), **attached}.items():
                archive.writestr(zipfile.ZipInfo(name), content)  # Undated, so equal models are equal files.
