"""A part of the run's report: text, figures and tables, kept as JSON until the report is put together."""

import base64
import io
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from chordpath.files import write_whole

if TYPE_CHECKING:
    from pandas import DataFrame, Series


@dataclass
class Section:
    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)  # Sentences for the top of the report.

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def listing(self, text: str, caption: str) -> None:
        """Preformatted text, folded away under its caption."""
        self.blocks.append({"kind": "listing", "text": text, "caption": caption})

    def figure(self, figure: Any, caption: str) -> None:
        """A matplotlib figure, or the path of a PNG file."""
        if isinstance(figure, str | Path):
            png = Path(figure).read_bytes()
        else:
            figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
            png = buffer.getvalue()
        self.blocks.append({"kind": "figure", "png": base64.b64encode(png).decode(), "caption": caption})

    def table(self, frame: "DataFrame", caption: str, links: Sequence[str] = ()) -> None:
        """The index is shown if it has a name. `links` are relative paths, for the first cell of each row."""
        frame = frame.reset_index() if any(frame.index.names) else frame
        self.blocks.append(
            {
                "kind": "table",
                "caption": caption,
                "columns": [str(name).replace("_", " ") for name in frame.columns],
                "numeric": [dtype.kind in "iuf" for dtype in frame.dtypes],
                "rows": list(zip(*(_cells(column) for _, column in frame.items()), strict=True)),
                "links": list(map(quote, links)),
            }
        )

    def save(self, path: str | Path) -> None:
        write_whole(path, json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, path: str | Path) -> Section:
        return cls(**json.loads(Path(path).read_bytes()))


def _cells(column: Series) -> list[str]:
    """A column of fractions has as many decimals as its largest value needs for three digits."""
    if column.dtype.kind != "f":
        return ["" if missing else str(value) for value, missing in zip(column, column.isna(), strict=True)]
    sizes = column.abs()[column.abs().between(0, math.inf, inclusive="neither")]
    wide = len(sizes) and sizes.median() < sizes.max() / 100
    decimals = max(0, 2 - math.floor(math.log10(sizes.max()))) if len(sizes) else 0
    form = "{:.3g}" if wide and sizes.max() < 1000 else f"{{:,.{decimals}f}}"
    return ["" if math.isnan(value) else form.format(value) for value in column]
