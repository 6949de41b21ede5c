from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/full.smk"
include: "workflow/rules/rhythm.smk"
include: "workflow/rules/scores.smk"
include: "workflow/rules/analyses.smk"
include: "workflow/rules/mazurkas.smk"
include: "workflow/rules/oom.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        "results/report.html",
        "results/provenance.json",
        PRODUCTS,
