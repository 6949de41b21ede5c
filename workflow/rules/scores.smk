# Score every system on the test pieces, and every fold and point of a sweep on its held-out pieces.

PREDICTIONS = {
    f"results/{name}/predictions/{system}.json": (trial.held_out, trial.setting)
    for name, trial in TRIALS.items()
    for system in trial.systems
}


rule predict:
    """Analyse a trial's held-out pieces with one model."""
    input:
        unpack(corpus),
        model=lambda w: Path("results", MAIN if w.system == "full" else w.trial, f"{w.system}.model"),
    output:
        "results/{trial}/predictions/{system}.json",
    log:
        "results/logs/predict/{trial}/{system}.log",
    wildcard_constraints:
        system="paper|untrained|full|adapted",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(800, 30),
        runtime=growing(5, 0.5),
    params:
        code=code("predict"),
        part=lambda wildcards: TRIALS[wildcards.trial].held_out,
    script:
        "../../scripts/predict.py"


rule predict_baseline:
    """Analyse the test pieces with music21's key finder and chord names."""
    input:
        unpack(corpus),
    output:
        f"results/{MAIN}/predictions/music21.json",
    log:
        "results/logs/predict_baseline.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(600, 30),
        runtime=growing(5, 2),
    params:
        code=code("predict_baseline"),
    script:
        "../../scripts/predict_baseline.py"


rule evaluate:
    """Compare the predictions with the references."""
    input:
        unpack(corpus),
        predictions=list(PREDICTIONS),
        start=[f"results/{MAIN}/full.model"] * config["full"]["enabled"],
    output:
        section="results/sections/scores.json",
        pooled=report("results/scores.tsv", category="Scores"),
        by_piece=report("results/scores_by_piece.tsv", category="Scores"),
    log:
        "results/logs/evaluate.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(600, 30),
        runtime=growing(5, 0.5),
    params:
        code=code("evaluate"),
        trials=list(PREDICTIONS.values()),
    script:
        "../../scripts/evaluate.py"


rule pages:
    """Draw each test piece with its analysis beside the reference, in results/pages."""
    input:
        unpack(corpus),
        unless_whole("results/sections/pages.json", "results/pages"),
        predictions=next(iter(PREDICTIONS)),
    output:
        "results/sections/pages.json",
    log:
        "results/logs/pages.log",
    conda:
        CONDA
    threads: 2
    resources:
        mem_mb=growing(2000, 30),
        runtime=growing(10, 2),
    params:
        code=code("pages", VIEWER),
    script:
        "../../scripts/pages.py"


if SOURCES:
    SECTIONS.insert(0, "results/sections/scores.json")
    PRODUCTS.extend(rules.evaluate.output)
