# Observable operator models: known sources learned back, and the numerals of the corpus.

from chordpath.workflow.config import named_sources

OOM = config["oom"]
OOM_SOURCES = named_sources(OOM["sources"])
OOM_PARTS = (
    ["sources", "timing", "music"] if OOM["collections"] and config["corpora"] else ["sources", "timing"]
)
OOM_SECTIONS = expand("results/oom/{part}.json", part=OOM_PARTS)
SECTIONS.extend(OOM_SECTIONS if OOM["enabled"] else [])


rule oom:
    input:
        OOM_SECTIONS,


rule oom_source:
    """Sample one source, and learn it back with each learner at each length and seed."""
    input:
        lambda wildcards: OOM_SOURCES[wildcards.source].get("path", []),
    output:
        model="results/oom/sources/{source}/source.json",
        convergence="results/oom/sources/{source}/convergence.tsv",
        losses="results/oom/sources/{source}/losses.tsv",
        timing="results/oom/sources/{source}/timing.tsv",
    log:
        "results/logs/oom_source/{source}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        code=code("oom_source"),
        source=lambda wildcards: OOM_SOURCES[wildcards.source],
        digest=lambda wildcards: digest(OOM_SOURCES[wildcards.source].get("path", "")),
        grid={key: OOM[key] for key in ("learners", "lengths", "seeds")},
        convergence=OOM["convergence"],
    script:
        "../../scripts/oom_source.py"


rule oom_studies:
    """Track a source that switches, and estimate the dimensions of random ones."""
    output:
        tracking="results/oom/tracking.tsv",
        dimension="results/oom/dimension.tsv",
    log:
        "results/logs/oom_studies.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=600,
        runtime=10,
    params:
        code=code("oom_studies"),
        tracking=OOM["tracking"],
        dimension=OOM["dimension"],
    script:
        "../../scripts/oom_studies.py"


rule oom_figures:
    """Draw the experiments on known sources."""
    input:
        model=expand(rules.oom_source.output.model, source=OOM_SOURCES),
        convergence=expand(rules.oom_source.output.convergence, source=OOM_SOURCES),
        losses=expand(rules.oom_source.output.losses, source=OOM_SOURCES),
        timing=expand(rules.oom_source.output.timing, source=OOM_SOURCES),
        tracking=rules.oom_studies.output.tracking,
        dimension=rules.oom_studies.output.dimension,
    output:
        section="results/oom/sources.json",
        timing="results/oom/timing.json",
        summary=report("results/oom/summary.tsv", category="OOM"),
    log:
        "results/logs/oom_figures.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=600,
        runtime=5,
    params:
        code=code("oom_figures"),
        sources=list(OOM_SOURCES),
    script:
        "../../scripts/oom_figures.py"


rule oom_music:
    """Learn each collection's numeral sequences, beside an n-gram model."""
    input:
        unpack(corpus),
    output:
        section="results/oom/music.json",
        losses=report("results/oom/music.tsv", category="OOM"),
    log:
        "results/logs/oom_music.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        code=code("oom_music"),
        collections=OOM["collections"],
    script:
        "../../scripts/oom_music.py"
