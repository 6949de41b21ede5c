# A folder of unlabelled pieces in; analyses and corpus statistics out.

ANALYSER = config["analyze"]["model"]


rule analyze:
    """Analyse a shard of the folder, as `chordpath analyze` does."""
    input:
        [f"results/{MAIN}/{Path(ANALYSER).name}"] if made_by_a_rule(ANALYSER) else [],
    output:
        analyses="results/unlabelled/{shard}.zip",
        records="results/unlabelled/{shard}.json",
    log:
        "results/logs/analyze/{shard}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1500,
        runtime=60,
    params:
        code=code("analyze", VIEWER),
        shard=lambda wildcards: UNLABELLED[wildcards.shard],
        files=lambda wildcards: UNLABELLED[wildcards.shard].hash,
        formats=config["analyze"]["formats"],
        options={"model": os.path.expanduser(ANALYSER), "level": config["analyze"]["level"]},
        model_file=FILES.get(ANALYSER),
    script:
        "../../scripts/analyze.py"


rule gather_analyses:
    """Bring the analyses together in results/analyses, and count them, as corrected, in results/statistics."""
    input:
        unless_whole("results/sections/analyses.json", "results/analyses", "results/statistics"),
        analyses=expand(rules.analyze.output.analyses, shard=UNLABELLED),
        indexes=expand(rules.analyze.output.records, shard=UNLABELLED),
    output:
        "results/sections/analyses.json",
    log:
        "results/logs/gather_analyses.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        code=code("gather_analyses"),
        groups=GROUPS,
        corrections=lambda wildcards: combined(
            digest(path)
            for path in sorted(receipts.users_files(Path("results/analyses")))
            if path.suffix == ".tsv"
        ),
    script:
        "../../scripts/gather_analyses.py"


# Targets. The folders are no rule's outputs, or Snakemake would delete the user's files with them.
for folder in ("results/analyses", "results/statistics"):

    rule:
        name:
            folder
        input:
            rules.gather_analyses.output,


if UNLABELLED:
    SECTIONS.append("results/sections/analyses.json")
