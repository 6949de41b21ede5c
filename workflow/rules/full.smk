# The full model: a scorer, shipped or fitted here, and then LDP for the weights of its features.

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
            emphasis={key: config["full"][key] for key in ("styles", "weights", "favour")},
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


rule adapt:
    """Set the full model's weights by LDP, on pieces that its scorer has not seen."""
    input:
        unpack(corpus),
        model=f"results/{MAIN}/full.model",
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
        part=lambda wildcards: TRIALS[wildcards.trial].adapted_on,
        settings={key: config["full"][key] for key in ("loss", "seed")},
        emphasis={key: config["full"][key] for key in ("styles", "weights", "favour")},
        loss_file=FILES.get(config["full"]["loss"]),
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
    script:
        "../../scripts/full_section.py"


if SOURCES and config["full"]["enabled"]:
    SECTIONS.append("results/sections/full.json")
    PRODUCTS.append(f"results/{MAIN}/adapted.model")
