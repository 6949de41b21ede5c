# The record of the run, and the page that tells it.


rule provenance:
    """Record the config, seeds, inputs, code and versions that made the results."""
    input:
        sections=SECTIONS,
        labelled=lambda wildcards: shard_files("index.json"),
        unlabelled=expand(rules.analyze.output.records, shard=UNLABELLED),
    output:
        record=report("results/provenance.json", category="Report"),
        section="results/sections/provenance.json",
    log:
        "results/logs/provenance.log",
    localrule: True
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code("provenance"),
        made_with={
            "config": config,
            "versions": environment(),
            "code": {each.name: each.params.code for each in workflow.rules if each.params},
        },
        files=FILES,
    script:
        "../../scripts/provenance.py"


rule report:
    """Put the sections together on one self-contained page."""
    input:
        sections=[*SECTIONS, "results/sections/provenance.json"],
        pages=rules.pages.output if SOURCES else [],
    output:
        report("results/report.html", category="Report"),
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=300,
        runtime=5,
    params:
        code=code("report", "report/templates/run.html"),
    script:
        "../../scripts/report.py"
