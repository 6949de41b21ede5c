# The checked config, and what the rules of every stage share.

import os
from pathlib import Path

from snakemake.io import IOFile

from chordpath.files import reading
from chordpath.workflow import receipts, session
from chordpath.workflow.config import load
from chordpath.workflow.hashes import code, combined, digest, versions
from chordpath.workflow.provenance import environment
from chordpath.workflow.sources import made_by_a_rule, sources_of, user_files
from chordpath.workflow.trials import MAIN, trials_of
from chordpath.workflow.unlabelled import groups_of, unlabelled_shards

session.find_python_on_path()
with session.stopping_on_bad_input():
    session.check_records()
    config.update(load(Path("config.yaml"), config))
    with reading("config.yaml"):
        SOURCES = sources_of(config)
        TRIALS = trials_of(config)
        FILES = user_files(config)
        UNLABELLED = unlabelled_shards(config["analyze"])
        GROUPS = groups_of(UNLABELLED, config["analyze"])

SECTIONS = []  # The parts of the report, in order. Each stage adds its own.
PRODUCTS = []  # What the user takes away besides the report: made again if it is deleted.
CATALOGUE = "results/corpus/catalogue.tsv"
SAME_MUSIC = "results/corpus/same_music.tsv"
VIEWER = "viewer/web/*.*"
CONDA = "../envs/chordpath.yaml"  # Only with --sdm conda. Otherwise jobs use this Python.


wildcard_constraints:
    commit=r"\w+",
    corpus=r"[\w-]+",
    shard=r"s[01]*",
    trial=rf"{MAIN}|folds/[^/]+|(?:sweep|curve)/[^/]+/[^/]+",


onstart:
    session.lock()
    outputs = [pattern for each in workflow.rules for pattern in each.output]
    with session.stopping_on_bad_input():
        receipts.check(lambda path: any(pattern.match(path) for pattern in outputs), finished_at)


# Snakemake has no public way to do these two things, so pyproject.toml bounds its version.
def finished_at(output):
    return getattr(
        workflow.persistence.metadata(IOFile(output, rule=workflow.get_rule("all"))), "endtime", None
    )


def force(output):
    workflow.dag.forcefiles.add(output)


def unless_whole(output, *folders):
    """An input that is no file, but reruns the rule if something that it published has been deleted."""

    def nothing(wildcards):
        if not all(receipts.is_whole(Path(folder)) for folder in folders):
            force(output)
        return []

    return nothing


def shard_files(name):
    """That file of every shard. A corpus that a rule provides is listed only once it is there."""
    for source in SOURCES.values():
        # Behind a missing checkpoint Snakemake looks for no changes, and would call old results up to date.
        if not (source.folder.exists() and Path(f"{source.folder}.done").exists()):
            force(f"{source.folder}.done")
        if "git" in source.settings:
            checkpoints.fetch_corpus.get(commit=source.settings["commit"])
        elif "music21" in source.settings:
            checkpoints.write_midi.get(corpus=source.name)
    with session.stopping_on_bad_input(), reading("config.yaml"):
        return [f"results/shards/{key}/{shard}/{name}" for key in SOURCES for shard in SOURCES[key].shards]


def corpus(wildcards):
    return {"catalogue": CATALOGUE, "same_music": SAME_MUSIC, "shards": shard_files("pieces.parquet")}


def growing(base, per_mb):
    """A resource that grows with the megabytes of a job's data, and again each time the job is retried."""

    def amount(wildcards, input, attempt):
        sizes = (size for path, size in zip(input, input.size_files_mb) if not path.endswith(".model"))
        return attempt * int(base + per_mb * sum(sizes))

    return amount


def of_trial(*keys):
    """These settings of `full`, as a sweep may have changed them."""
    return lambda wildcards: {key: TRIALS[wildcards.trial].full[key] for key in keys}
