import pytest

from chordpath.files import InputError
from chordpath.report.statistics import corpus_statistics, statistics_rows
from chordpath.report.statistics_section import MOST_GROUPS, MOST_PIECES, analyses_section, excerpt


@pytest.fixture
def tables(saved):
    return {
        "a": saved("C: I I6 V I!PAC G: I V!HC ; a: i i", "a.tsv"),
        "b": saved("F: I/3 V I!PAC I", "b.tsv"),
    }


def rows(table, *columns):
    return sorted(map(tuple, table[list(columns)].values.tolist()))


def test_the_counts_of_a_small_corpus(tables):
    found = corpus_statistics(tables)
    assert rows(found["cadences"], "cadence", "count", "pieces") == [("HC", 1, 1), ("PAC", 2, 2)]
    assert rows(found["modulations"], "mode", "to", "count") == [("major", "V", 1)]  # None between movements.
    assert rows(found["harmonic_rhythm"], "length", "count") == [("1 to under 2", 6), ("2 to under 4", 3)]
    assert rows(found["numerals"], "numeral", "quarters") == [("I", 5), ("I6", 2), ("V", 3), ("i", 2)]
    assert rows(found["progressions"], "numeral", "to", "count")[2:] == [("I6", "V", 2), ("V", "I", 2)]
    assert not [name for name in found if "group" in name]


def test_groups_are_counted_apart_and_plotted(tables):
    found = corpus_statistics(tables, groups := {"a": "Bach", "b": r"$\pop$"})
    assert rows(found["cadences_by_group"], "group", "cadence", "percent") == [
        (r"$\pop$", "PAC", 100),
        ("Bach", "HC", 50),
        ("Bach", "PAC", 50),
    ]
    assert rows(found["groups"], "minor_percent", "quarters_per_chord") == [(0, 1.33), (25, 1.33)]
    section = analyses_section(excerpt(statistics_rows(tables, groups, None), groups), [], [], [])
    assert [block["kind"] for block in section.blocks].count("figure") == 2


def test_the_report_holds_a_bounded_part_of_a_large_corpus(tables):
    many = {f"piece {n}": tables["ab"[n % 2]] for n in range(300)}
    groups = {name: str(n % 40) for n, name in enumerate(many)}
    count, shown = excerpt(statistics_rows(many, groups, None), groups)
    assert (count, len(shown["pieces"]), len(shown["groups"])) == (300, MOST_PIECES, 40)
    assert shown["numerals_by_group"]["group"].nunique() == MOST_GROUPS
    assert shown["progressions_by_group"].empty and shown["cadences"]["count"].sum() == 450


def test_a_damaged_table_is_named(tables):
    tables["a"].write_text(tables["a"].read_text().replace("\tI6\t", "\tone\t"))
    with pytest.raises(InputError, match=r"a\.tsv: .*'one'"):
        corpus_statistics(tables)
    errors = []
    assert corpus_statistics(tables, on_error=errors.append)["pieces"]["piece"].tolist() == ["b"] and errors
    assert analyses_section(excerpt([], {}), ["all bad"], [], []).summary
