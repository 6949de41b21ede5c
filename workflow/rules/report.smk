rule report:
    """Put the sections together on one self-contained page."""
    input:
        sections=SECTIONS,
    output:
        report("results/report.html", category="Report"),
    log:
        "results/logs/report.log",
    params:
        code=code("report", "report/templates/run.html"),
    threads: 1
    resources:
        mem_mb=300,
        runtime=5,
    script:
        "../../scripts/report.py"
