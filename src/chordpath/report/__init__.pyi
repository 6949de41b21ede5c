from .ldp_figures import regions_figure as regions_figure
from .run import write_report as write_report
from .section import Section as Section
from .statistics import corpus_statistics as corpus_statistics
