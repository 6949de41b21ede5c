# The beat tracker: a network fitted by likelihood, and then LDP for the weights of its trellis.

from chordpath.workflow.tracker_data import performances_of

if config["rhythm"]["corpus"]:
    with session.stopping_on_bad_input(), reading("config.yaml"):
        PERFORMANCES = performances_of(SOURCES, config["rhythm"]["corpus"])

    rule fit_tracker:
        """Fit the tracker's network to the training music. A killed job resumes from its checkpoint."""
        input:
            unpack(corpus),
        output:
            "results/rhythm/network.onnx",
        log:
            "results/logs/fit_tracker.log",
        conda:
            CONDA
        threads: 1
        resources:
            mem_mb=growing(2000, 60),
            runtime=growing(10 + 2 * config["rhythm"]["epochs"], 0),
        params:
            code=code("fit_tracker"),
            performances=PERFORMANCES,
            settings={key: config["rhythm"][key] for key in ("epochs", "seed")},
        script:
            "../../scripts/fit_tracker.py"

    rule weigh_tracker:
        """Set the weights of the tracker's trellis by LDP, on the error in the beats of the validation music."""
        input:
            unpack(corpus),
            network="results/rhythm/network.onnx",
        output:
            "results/models/rhythm.model",
        log:
            "results/logs/weigh_tracker.log",
        conda:
            CONDA
        threads: 1
        resources:
            mem_mb=growing(2000, 60),
            runtime=growing(30, 0),
        params:
            code=code("weigh_tracker"),
            performances=PERFORMANCES,
            settings={key: config["rhythm"][key] for key in ("rounds", "seed")},
        script:
            "../../scripts/weigh_tracker.py"

    PRODUCTS.append("results/models/rhythm.model")
