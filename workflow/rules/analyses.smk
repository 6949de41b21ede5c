# A folder of unlabelled pieces in; analyses and corpus statistics out.

ANALYSER = config["analyze"]["model"]


rule analyze:
    """Analyse a shard of the folder, as `chordpath analyze` does."""
    input:
        [f"results/{MAIN}/{Path(ANALYSER).name}"] if made_by_a_rule(ANALYSER) else [],
    output:
        analyses=directory("results/unlabelled/{shard}"),
        records="results/unlabelled/{shard}.json",
    log:
        "results/logs/analyze/{shard}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1500,
        runtime=30,
    params:
        code=code("analyze", "viewer/*.*"),
        shard=lambda wildcards: UNLABELLED[wildcards.shard],
        files=lambda wildcards: UNLABELLED[wildcards.shard].hash,
        settings={key: config["analyze"][key] for key in ("model", "level", "formats")},
        model_file=FILES.get(ANALYSER),
    script:
        "../../scripts/analyze.py"


rule gather_analyses:
    """Bring the analyses together in one folder, and count their keys, numerals and progressions."""
    input:
        analyses=expand(rules.analyze.output.analyses, shard=UNLABELLED),
        indexes=expand(rules.analyze.output.records, shard=UNLABELLED),
    output:
        analyses=directory("results/analyses"),
        statistics=report(directory("results/statistics"), patterns=["{table}.tsv"], category="Analyses"),
        section="results/sections/analyses.json",
    log:
        "results/logs/gather_analyses.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=500 + 30 * len(UNLABELLED),
        runtime=10,
    params:
        code=code("gather_analyses"),
    script:
        "../../scripts/gather_analyses.py"


if UNLABELLED:
    SECTIONS.append("results/sections/analyses.json")
    PRODUCTS.extend(["results/analyses", "results/statistics"])
