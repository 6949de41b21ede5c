# The full model: a scorer, shipped, fine-tuned or fitted here, and then LDP for the weights of its features.

EMPHASIS = {key: config["full"][key] for key in ("styles", "weights", "favour")}

if config["full"]["fit_scorer"]:

    rule fit_scorer:
        """Fit a new network to the training pieces by likelihood. A killed job resumes from its checkpoint."""
        input:
            unpack(corpus),
        output:
            f"results/{MAIN}/full.model",
        log:
            "results/logs/fit_scorer.log",
        conda:
            CONDA
        threads: 2
        resources:
            mem_mb=growing(1500, 120),
            runtime=growing(10, config["full"]["epochs"] / 2),
        params:
            code=code("fit_scorer"),
            settings={key: config["full"][key] for key in ("epochs", "seed", "exercises")},
            emphasis=EMPHASIS,
        script:
            "../../scripts/fit_scorer.py"

else:

    rule take_scorer:
        """Start from a model that exists."""
        output:
            f"results/{MAIN}/full.model",
        log:
            "results/logs/take_scorer.log",
        localrule: True
        conda:
            CONDA
        threads: 1
        resources:
            mem_mb=500,
            runtime=5,
        params:
            code=code("take_scorer"),
            model=config["full"]["model"],
            model_file=FILES.get(config["full"]["model"]),
        script:
            "../../scripts/take_scorer.py"


rule fine_tune:
    """Train the starting model's network further, until validation says stop. A killed job resumes."""
    input:
        unpack(corpus),
        start=f"results/{MAIN}/full.model",
    output:
        "results/{trial}/tuned.model",
    log:
        "results/logs/fine_tune/{trial}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(2000, 120),
        runtime=growing(20, 10),
    params:
        code=code("fine_tune"),
        division=lambda wildcards: TRIALS[wildcards.trial].division,
        settings=of_trial("epochs", "seed"),
        emphasis=EMPHASIS,
    script:
        "../../scripts/fine_tune.py"


rule adapt:
    """Set the weights by LDP on pieces that the network has not seen, unless that does worse on validation."""
    input:
        unpack(corpus),
        start=f"results/{MAIN}/full.model",
        tuned=lambda w: [f"results/{w.trial}/tuned.model"] * TRIALS[w.trial].full["fine_tune"],
    output:
        "results/{trial}/adapted.model",
    log:
        "results/logs/adapt/{trial}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(800, 600),
        runtime=growing(10, 5),
    params:
        code=code("adapt"),
        division=lambda wildcards: TRIALS[wildcards.trial].division,
        new_scorer=config["full"]["fit_scorer"],
        settings=of_trial("loss", "seed"),
        emphasis=EMPHASIS,
        loss_file=lambda wildcards: FILES.get(TRIALS[wildcards.trial].full["loss"]),
    script:
        "../../scripts/adapt.py"


rule full_section:
    """Tell what adapting changed, and which pieces the scorer has seen."""
    input:
        unpack(corpus),
        full=f"results/{MAIN}/full.model",
        adapted=f"results/{MAIN}/adapted.model",
    output:
        "results/sections/full.json",
    log:
        "results/logs/full_section.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=growing(600, 30),
        runtime=10,
    params:
        code=code("full_section"),
        fine_tune=config["full"]["fine_tune"],
    script:
        "../../scripts/full_section.py"


if SOURCES and config["full"]["enabled"]:
    SECTIONS.append("results/sections/full.json")
    PRODUCTS.append(f"results/{MAIN}/adapted.model")
