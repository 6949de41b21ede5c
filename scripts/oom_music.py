from chordpath.report.oom_music import COLUMNS, music_section, study_collections
from chordpath.workflow.job import running
from chordpath.workflow.selection import pieces
from chordpath.workflow.tables import write_tsv

with running(snakemake) as job:
    studies = study_collections(pieces(job.input), job.params.collections)
    write_tsv((study.row for study in studies), COLUMNS, job.output.losses)
    music_section(studies).save(job.output.section)
