"""The files that config.yaml names besides its corpora: losses, models and unlabelled music."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chordpath.files import InputError
from chordpath.workflow.fingerprints import PACKAGE, digest
from chordpath.workflow.shards import Shard, plan

if TYPE_CHECKING:
    from chordpath.batch import Job


def user_files(config: dict[str, Any]) -> dict[str, str]:
    """The SHA-256 of the file behind each loss and model that config.yaml names, by that name."""
    if config["full"]["fit_scorer"] and not find_spec("torch"):
        raise InputError("full.fit_scorer needs torch: install chordpath with its `train` extra")
    _check_own_models(config)
    losses = {config["train"]["loss"], config["full"]["loss"], *config["sweep"]["loss"]}
    models = {config["full"]["model"], config["analyze"]["model"]}
    files = {name: _loss_file(name) for name in losses if ":" in name}
    files |= {name: model_file(name) for name in models if not made_by_a_rule(name)}
    for name, path in files.items():
        if not path.is_file():
            raise InputError(f"{name!r}: there is no file {path}")
    return {name: digest(path) for name, path in sorted(files.items())}


def model_file(name: str) -> Path:
    shipped = PACKAGE / "models" / f"{name}.model"
    return shipped if name.isalpha() and shipped.exists() else Path(name).expanduser()


def made_by_a_rule(model: str) -> bool:
    return Path(model).expanduser().resolve().parent == Path("results/models").resolve()


def _check_own_models(config: dict[str, Any]) -> None:
    """A run replaces the files in results/models, so it must not need one that it cannot make."""
    start, analyser = config["full"]["model"], config["analyze"]["model"]
    if start == "paper":
        raise InputError("full.model: `paper` is not a full model")
    if made_by_a_rule(start):
        raise InputError(f"full.model: the run would replace {start}: copy it out of results/")
    if made_by_a_rule(analyser) and not config["corpora"]:
        raise InputError(
            f"analyze.model: with no corpus the run cannot make {analyser}: copy it out of results/"
        )


def unlabelled_shards(config: dict[str, Any]) -> "dict[str, Shard[Job]]":
    if config["analyze"]["folder"] is None:
        return {}
    from chordpath.batch import find_pieces

    folder = Path(config["analyze"]["folder"]).expanduser()
    if not folder.is_dir():
        raise InputError(f"analyze.folder: {folder} is not a folder")
    results = Path("results").resolve()
    if results.is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(results):
        raise InputError(f"analyze.folder: {folder} overlaps results/, where the workflow writes")
    jobs = [job for job in find_pieces([folder]) if job.path != folder]
    if not jobs:
        raise InputError(f"analyze.folder: {folder} holds no MIDI files or scores")
    return plan(jobs, lambda job: [job.path], config["shard_size"])


def _loss_file(name: str) -> Path:
    source = name.rpartition(":")[0]
    if source.endswith(".py"):
        return Path(source).expanduser()
    try:
        spec = find_spec(source)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"{name!r}: no module {source} is installed; for a file, write {source}.py")
    return Path(spec.origin)
