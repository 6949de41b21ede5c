"""`chordpath oom`: observable operator models of the sequences in text files."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from chordpath.files import InputError, ResultWriter, reading

app = typer.Typer(no_args_is_help=True, help="Learn and use observable operator models of symbol sequences.")

Files = Annotated[
    list[Path],
    typer.Argument(help="Text files: a sequence on each line, or one symbol on each line; or FASTA."),
]
ModelFile = Annotated[Path, typer.Argument(help="A model's JSON file.")]
Unit = Annotated[
    Literal["words", "characters"] | None,
    typer.Option(help="What a symbol is. By default the text or the model tells."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


@app.command()
def fit(
    files: Files,
    out: Annotated[Path, typer.Option("--out", "-o", help="The JSON file to write.")],
    dim: Annotated[int | None, typer.Option(help="The dimension. By default it is estimated.")] = None,
    method: Annotated[
        Literal["best", "em", "spectral", "counting"], typer.Option(help="The learner.")
    ] = "best",
    whole: Annotated[
        bool, typer.Option("--whole", help="Each line is a whole string: learn where they end too.")
    ] = False,
    unit: Unit = None,
    seed: Seed = 0,
) -> None:
    """Learn a model."""
    from chordpath.oom.learning import learn
    from chordpath.oom.symbols import START
    from chordpath.oom.text import read_strings, read_text

    coded, unit = (read_strings if whole else read_text)(files, unit)
    model = learn(coded, dim, whole=whole, method=method, seed=seed)
    out = _write(out, model.to_json(), files)
    sequences = sum(int((chunk == START).sum()) for chunk in coded.chunks())
    symbols, kind = model.alphabet, "whole string" if whole else "sequence"
    listed = " ".join(map(repr, symbols[:12])) + " ..." * (len(symbols) > 12)
    print(
        f"read {coded.counts()[: len(symbols)].sum():,} {unit} in {sequences:,} {kind}{'s' * (sequences > 1)}"
    )
    print(f"{len(symbols):,} symbols: {listed}\nwrote a model of dimension {model.dim} to {out}")


@app.command()
def score(model: ModelFile, files: Files, unit: Unit = None) -> None:
    """Print each file's loss in bits a symbol, its number of symbols, and how many the model has not seen."""
    from chordpath.oom.model import OOM
    from chordpath.oom.symbols import UNKNOWN
    from chordpath.oom.text import read_strings, read_text

    oom, failed = OOM.load(model), False
    print("bits\tsymbols\tunseen\tfile")
    for file in files:
        try:
            with reading(file):
                coded = (read_strings if oom.whole else read_text)([file], unit, oom.symbols).coded
                known, unseen = coded.counts().sum(), (coded.codes == UNKNOWN).sum()
                if unseen and not coded.counts()[: len(oom.alphabet)].any():
                    raise InputError(f"it holds none of the model's symbols, such as {oom.symbols[0]!r}")
                print(f"{oom.log_loss(coded):.6f}\t{known + unseen}\t{unseen}\t{file}")
        except InputError as error:
            typer.echo(f"error: {error}", err=True)
            failed = True
    raise typer.Exit(int(failed))


@app.command()
def sample(
    model: ModelFile,
    length: Annotated[
        int,
        typer.Option("--length", "-n", min=1, max=10**8, help="How many symbols, or how many whole strings."),
    ] = 1000,
    unit: Unit = None,
    seed: Seed = 0,
) -> None:
    """Print a sequence drawn from a model, or whole strings, one on each line."""
    from chordpath.oom.model import OOM
    from chordpath.oom.text import as_line

    oom = OOM.load(model)
    for sequence in oom.sample_strings(length, seed) if oom.whole else [oom.sample(length, seed)]:
        print(as_line(sequence, oom.symbols, unit))


@app.command()
def plot(
    model: ModelFile,
    out: Annotated[Path, typer.Option("--out", "-o", help="The picture to write: .png, .svg or .pdf.")],
    files: Annotated[
        list[Path] | None, typer.Argument(help="Text to follow. By default the model makes its own.")
    ] = None,
    unit: Unit = None,
    seed: Seed = 0,
) -> None:
    """Draw a model's fingerprint: its states on the triangle of three events."""
    from chordpath.oom.events import fingerprint
    from chordpath.oom.model import OOM
    from chordpath.oom.text import read_strings, read_text
    from chordpath.report.oom_fingerprints import fingerprint_figure

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: the name must end in .png, .svg or .pdf")
    oom = OOM.load(model)
    data = (
        (read_strings if oom.whole else read_text)(files, unit, oom.symbols).coded.excerpt(50_000)
        if files
        else None
    )
    figure = fingerprint_figure({model.stem: fingerprint(oom, data, seed=seed)})
    figure.savefig(picture := io.BytesIO(), format=out.suffix[1:].lower(), dpi=150)
    print(f"wrote {_write(out, picture.getvalue(), [model, *(files or [])])}")


def _write(out: Path, content: bytes, inputs: Iterable[Path]) -> Path:
    path, notices = ResultWriter(inputs, aside="oom").write(out, content)
    for notice in notices:
        typer.echo(f"warning: {notice}", err=True)
    return path
