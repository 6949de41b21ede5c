"""The `chordpath` command. A command's module imports the library inside its functions, so help is quick."""

import gc
import io
import sys

import typer

from chordpath.cli import analyze, edit, evaluate, oom, search, workflow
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
app.command()(edit.edit)
app.command()(evaluate.evaluate)
app.command()(search.search)
app.add_typer(oom.app, name="oom")
app.command()(workflow.init)
app.command(context_settings=workflow.PASS_THROUGH)(workflow.run)


def main() -> None:
    """Run a command. Results are UTF-8 on every system, and a failure is one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="chordpath")
        finally:
            gc.freeze()  # Spares the exit a search of the libraries for garbage, a tenth of a short command.
            print(end="", flush=True)
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.stdout = None  # Or Python would try, and fail, to write the rest as it exits.
        sys.exit(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
