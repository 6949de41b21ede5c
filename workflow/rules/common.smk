# The checked config, and what the rules of every stage share.

from pathlib import Path

from chordpath.files import reading
from chordpath.workflow import session
from chordpath.workflow.config import load
from chordpath.workflow.hashes import code, digest, versions
from chordpath.workflow.provenance import environment
from chordpath.workflow.sources import made_by_a_rule, sources_of, unlabelled_shards, user_files
from chordpath.workflow.trials import MAIN, trials_of

session.find_python_on_path()
with session.stopping_on_bad_input():
    session.check_records()
    config.update(load(Path("config.yaml"), config))
    with reading("config.yaml"):
        SOURCES = sources_of(config)
        TRIALS = trials_of(config)
        FILES = user_files(config)
        UNLABELLED = unlabelled_shards(config)

SECTIONS = []  # The parts of the report, in order. Each stage adds its own.
PRODUCTS = []  # What the user takes away besides the report: made again if it is deleted.
CATALOGUE = "results/corpus/catalogue.tsv"
CONDA = "../envs/chordpath.yaml"  # Only with --sdm conda. Otherwise jobs use this Python.


wildcard_constraints:
    commit=r"\w+",
    corpus=r"[\w-]+",
    shard=r"s[01]*",
    trial=rf"{MAIN}|folds/[^/]+|sweep/[^/]+/[^/]+",


onstart:
    session.lock()


def shard_files(name):
    """That file of every shard. A corpus that a rule provides is listed only once it is there."""
    for source in SOURCES.values():
        # Behind a missing checkpoint Snakemake looks for no changes, and would call old results up to date.
        # It has no public way to force a job from here, so pyproject.toml bounds its version.
        if not source.folder.exists():
            workflow.dag.forcefiles.add(str(source.folder))
        if "git" in source.settings:
            checkpoints.fetch_corpus.get(commit=source.settings["commit"])
        elif "music21" in source.settings:
            checkpoints.write_midi.get(corpus=source.name)
    with session.stopping_on_bad_input(), reading("config.yaml"):
        return [f"results/shards/{key}/{shard}/{name}" for key in SOURCES for shard in SOURCES[key].shards]


def corpus(wildcards):
    return {"catalogue": CATALOGUE, "shards": shard_files("pieces.parquet")}


def growing(base, per_mb):
    """A resource that grows with the megabytes of a job's data, and again each time the job is retried."""

    def amount(wildcards, input, attempt):
        sizes = (size for path, size in zip(input, input.size_files_mb) if not path.endswith(".model"))
        return attempt * int(base + per_mb * sum(sizes))

    return amount
