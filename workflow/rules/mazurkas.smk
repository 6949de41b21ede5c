# The experiment of the LDP paper: train on one piece and test on another, with each label set and method.

MAZURKAS = config["mazurkas"]
MAZURKA_RUNS = expand(
    "results/mazurkas/{labels}-{method}", labels=["small", "large"], method=MAZURKAS["methods"]
)
if MAZURKAS["enabled"]:
    SECTIONS.append("results/mazurkas/timing.json")


rule mazurkas:
    input:
        "results/mazurkas/summary.tsv",


rule mazurkas_trials:
    """Train on each piece with one label set and method, and test on each of the others."""
    input:
        unpack(corpus),
    output:
        pairs="results/mazurkas/{labels}-{method}/pairs.tsv",
        timing="results/mazurkas/{labels}-{method}/timing.tsv",
    log:
        "results/logs/mazurkas_trials/{labels}-{method}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        code=code("mazurkas_trials"),
        training_pieces=MAZURKAS["training_pieces"],
        seed=MAZURKAS["seed"],
    script:
        "../../scripts/mazurkas_trials.py"


rule mazurkas_section:
    """Set the mean errors beside the paper's, and compare the methods' loss and time."""
    input:
        pairs=[f"{run}/pairs.tsv" for run in MAZURKA_RUNS],
        timing=[f"{run}/timing.tsv" for run in MAZURKA_RUNS],
    output:
        summary=report("results/mazurkas/summary.tsv", category="The paper's experiment"),
        section="results/mazurkas/timing.json",
    log:
        "results/logs/mazurkas_section.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code("mazurkas_section"),
    script:
        "../../scripts/mazurkas_section.py"
