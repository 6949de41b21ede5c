"""The `chordpath` command. A command's module imports the library inside its functions, so help is quick."""

import os
import sys

import typer

from chordpath.cli import analyze, evaluate, oom, workflow
from chordpath.files import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def chordpath() -> None:
    """Find the keys and Roman numerals of MIDI files and scores."""


app.command()(analyze.analyze)
app.command()(evaluate.evaluate)
app.add_typer(oom.app, name="oom")
app.command()(workflow.init)
app.command(context_settings=workflow.PASS_THROUGH)(workflow.run)


def main() -> None:
    try:
        app(prog_name="chordpath")
    except InputError as error:
        sys.exit(f"error: {error}")
    except SystemExit as end:
        if end.code:
            raise
    # All files are closed by now. Taking the libraries apart would add a tenth to a short command's time.
    sys.stdout.flush()
    os._exit(0)
