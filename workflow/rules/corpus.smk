# From the corpora of config.yaml to shards of pieces and features, and a catalogue of their splits.

URLS = {each["commit"]: each["git"] for each in config["corpora"] if "git" in each}


checkpoint fetch_corpus:
    """Fetch a corpus from git at its pinned commit."""
    output:
        "results/git/{commit}.done",
    log:
        "results/logs/fetch_corpus/{commit}.log",
    localrule: True  # Cluster nodes often have no network.
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        code=code("fetch_corpus"),
        url=lambda wildcards: URLS[wildcards.commit],
        folder=lambda wildcards, output: output[0].removesuffix(".done"),
    script:
        "../../scripts/fetch_corpus.py"


checkpoint write_midi:
    """Write the analysed works that music21 ships as MIDI and RomanText."""
    output:
        "results/music21/{corpus}.done",
    log:
        "results/logs/write_midi/{corpus}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code("write_midi"),
        music21=versions(["music21"]),
        works=lambda wildcards: SOURCES[wildcards.corpus].works,
        folder=lambda wildcards, output: output[0].removesuffix(".done"),
    script:
        "../../scripts/write_midi.py"


rule ingest:
    """Read a shard's notes, measures and labels, and check that they fit."""
    output:
        pieces="results/shards/{corpus}/{shard}/pieces.parquet",
        records="results/shards/{corpus}/{shard}/index.json",
    log:
        "results/logs/ingest/{corpus}/{shard}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        code=code("ingest"),
        shard=lambda wildcards: SOURCES[wildcards.corpus].shards[wildcards.shard],
        files=lambda wildcards: SOURCES[wildcards.corpus].shards[wildcards.shard].hash,
    script:
        "../../scripts/ingest.py"


rule count_features:
    """Count each beat's or measure's pitch classes by metrical position."""
    input:
        "results/shards/{corpus}/{shard}/pieces.parquet",
    output:
        "results/shards/{corpus}/{shard}/features-{level}.parquet",
    log:
        "results/logs/count_features/{corpus}/{shard}-{level}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        code=code("count_features"),
    script:
        "../../scripts/count_features.py"


rule catalogue:
    """Split the pieces, and leave out the unreadable, the misaligned and the duplicates."""
    input:
        indexes=lambda wildcards: shard_files("index.json"),
    output:
        catalogue=report(CATALOGUE, category="Corpus"),
        same_music=report(SAME_MUSIC, category="Corpus"),
    log:
        "results/logs/catalogue.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(400, 10),
        runtime=5,
    params:
        code=code("catalogue"),
        lists={name: source.lists for name, source in SOURCES.items()},
        split=config["split"],
    script:
        "../../scripts/catalogue.py"


rule corpus_section:
    """Tell what the corpus holds and what was left out."""
    input:
        unpack(corpus),
    output:
        "results/sections/corpus.json",
    log:
        "results/logs/corpus_section.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code("corpus_section"),
        excluded=lambda wildcards, input: {
            name: why for each in SOURCES.values() for name, why in each.excluded.items()
        },
    script:
        "../../scripts/corpus_section.py"


rule features:
    """A target: ingest and check the corpus, and train nothing."""
    input:
        CATALOGUE,
        lambda wildcards: shard_files(f"features-{config['train']['level']}.parquet"),


if SOURCES:
    SECTIONS.append("results/sections/corpus.json")
