# Train the paper's twelve weights: a job for each restart of each trial.


rule train:
    """Run LDP from one random start."""
    input:
        catalogue=CATALOGUE,
        features=lambda wildcards: shard_files(f"features-{TRIALS[wildcards.trial].train['level']}.parquet"),
    output:
        "results/{trial}/restarts/seed{seed}.json",
    log:
        "results/logs/train/{trial}/seed{seed}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(800, 500),
        runtime=growing(10, 5),
    params:
        code=code("train"),
        part=lambda wildcards: TRIALS[wildcards.trial].fitted_on,
        settings=lambda wildcards: TRIALS[wildcards.trial].of_one_restart,
        loss_file=lambda wildcards: FILES.get(TRIALS[wildcards.trial].train["loss"]),
    script:
        "../../scripts/train.py"


rule choose_restart:
    """Make a model of the restart with the least training loss, and one of its random start."""
    input:
        unpack(corpus),
        restarts=lambda wildcards: expand(rules.train.output, seed=TRIALS[wildcards.trial].seeds, **wildcards),
    output:
        trained="results/{trial}/paper.model",
        untrained="results/{trial}/untrained.model",
    log:
        "results/logs/choose_restart/{trial}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(800, 30),
        runtime=growing(5, 0.5),
    params:
        code=code("choose_restart"),
    script:
        "../../scripts/choose_restart.py"


rule paper_section:
    """Draw the training, the paper's figures 4 and 5, and the weights."""
    input:
        unpack(corpus),
        model=f"results/{MAIN}/paper.model",
        restarts=expand(rules.train.output, trial=MAIN, seed=TRIALS[MAIN].seeds),
    output:
        "results/sections/paper.json",
    log:
        "results/logs/paper_section.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(1000, 30),
        runtime=10,
    params:
        code=code("paper_section"),
    script:
        "../../scripts/paper_section.py"


if SOURCES:
    SECTIONS.append("results/sections/paper.json")
    PRODUCTS.append(f"results/{MAIN}/paper.model")
