"""`chordpath init` and `chordpath run`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from chordpath.files import InputError, reading, write_whole
from chordpath.workflow import ROOT

# Everything that `run` does not know goes to Snakemake, whose -h and -- are its own.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": ["--help"]}


def init(folder: Annotated[Path, typer.Argument(help="Made if it does not exist.")] = Path()) -> None:
    """Write a commented config.yaml for the workflow."""
    path = folder / "config.yaml"
    with reading(path):
        if path.exists():
            raise InputError("exists already, and is left as it is")
        write_whole(path, (ROOT / "config.yaml").read_bytes())
    print(f"Wrote {path}. Edit it if you like, then type `chordpath run` in that folder.")


def run(
    context: typer.Context,
    profile: Annotated[str, typer.Option(help="laptop, slurm, or a Snakemake profile of your own.")] = "",
) -> None:
    """Run the workflow of ./config.yaml on all cores.

    Targets and further options go to Snakemake: `chordpath run --dry-run`, `chordpath run --cores 4`.
    """
    shipped = ROOT / "profiles" / profile
    where = ["--profile", str(shipped) if shipped.is_dir() else profile] if profile else ["--cores", "all"]
    command = [sys.executable, "-m", "snakemake", *where, "--snakefile", str(ROOT / "Snakefile")]
    os.execv(sys.executable, [*command, *context.args])
