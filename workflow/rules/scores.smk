# Score every system on the test pieces, and every fold and point of a sweep on its held-out pieces.


rule predict:
    """Analyse a trial's held-out pieces with one model."""
    input:
        unpack(corpus),
        model=lambda w: f"results/{MAIN if w.system == 'full' else w.trial}/{w.system}.model",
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
        part=lambda wildcards: TRIALS[wildcards.trial].scored_on,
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
        predictions=[
            f"results/{name}/predictions/{system}.json" for name in TRIALS for system in TRIALS[name].systems
        ],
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
    script:
        "../../scripts/evaluate.py"


if SOURCES:
    SECTIONS.insert(0, "results/sections/scores.json")
    PRODUCTS.extend(rules.evaluate.output)
