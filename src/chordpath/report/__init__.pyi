from .ldp_figures import envelope_figure as envelope_figure
from .ldp_figures import regions_figure as regions_figure
from .ldp_figures import search_tree_figure as search_tree_figure
from .ldp_figures import survivors_figure as survivors_figure
from .run import write_report as write_report
from .section import Section as Section
from .statistics import corpus_statistics as corpus_statistics
