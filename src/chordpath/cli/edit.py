"""`chordpath edit`: correct analyses in the browser."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def edit(
    paths: Annotated[
        list[Path] | None, Argument(help="MIDI files, scores or folders. With none, drop a file on the page.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page, or only print its address.")] = True,
    model: Annotated[str, Option(metavar="NAME", help="full, paper, or a model file.")] = "full",
) -> None:
    """Correct analyses in your browser. Your work is saved beside each piece as you go."""
    import webbrowser
    from threading import Thread

    from chordpath.analysis import loaded_model
    from chordpath.viewer.library import Library
    from chordpath.viewer.server import listening

    server, address = listening(Library(paths or [], loaded_model(model)))
    typer.echo(address)
    typer.echo("The editor is at the address above. Press Ctrl+C to stop it.", err=True)
    if browser:
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()
