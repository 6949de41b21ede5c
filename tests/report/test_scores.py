import pytest
from scipy.stats import ttest_rel

from chordpath.harmony.metrics import evaluate
from chordpath.music.label import Key, Span
from chordpath.music.numeral import parse_numeral
from chordpath.report.scores import Scored, Scores, paired_gain

TONIC, DOMINANT = (parse_numeral(text, Key(0, False)) for text in ("I", "V"))
START = [50, 60, 40, 70, 55]


def scoring(percents):
    analyses = {str(n): [Span(0, p, TONIC), Span(p, 100 - p, DOMINANT)] for n, p in enumerate(percents)}
    return evaluate({name: [Span(0, 100, TONIC)] for name in analyses}, analyses)


def summary(after, held_out="test"):
    systems = {"adapted": after, "full": START}
    scored = [Scored(held_out, "", name, "c", True, scoring(each), {}) for name, each in systems.items()]
    return " ".join(Scores(scored).summary())


def test_on_pieces_of_one_length_the_gain_has_the_interval_of_a_paired_t_test():
    after = [58, 61, 55, 72, 54]
    gain, margin = paired_gain(scoring(START), scoring(after), "rn")
    assert (gain - margin, gain + margin) == pytest.approx(ttest_rel(after, START).confidence_interval())


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ([60, 69, 51, 80, 65], "Training helped: it gained 10.0 points"),
        ([40, 51, 29, 60, 45], "Training did harm: it lost 10.0 points"),
        ([70, 50, 45, 65, 55], "It is not clear that training helped"),
        (START, "Training changed nothing"),
    ],
)
def test_the_summary_says_how_accurate_and_whether_training_helped(after, verdict):
    text = summary(after)
    assert "5 pieces" in text and f"right {sum(after) / 5:.1f}% of the time" in text and verdict in text


def test_music_that_a_model_was_trained_on_gives_no_headline():
    assert "%" not in summary([90] * 5, "test_seen")
