"""The offline page."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from chordpath import (
    Analysis,
    InputError,
    Key,
    Mark,
    Piece,
    Span,
    analyze,
    numeral,
    parse_numeral,
    read_piece,
)
from chordpath.formats.labels.pins import Settings
from chordpath.formats.labels.reader import read_label_file
from chordpath.formats.midi.writer import write_piece
from chordpath.formats.score import Bar, lay_out
from chordpath.music.piece import NOTE, UNSPELLED
from chordpath.viewer.page import as_html, draw
from chordpath.viewer.view import View

BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
both_browsers = pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)


def span(onset, length, text, key="C", **more):
    return Span(onset, length, parse_numeral(text, Key.parse(key)), **more)


@pytest.fixture
def labelled(hymn):
    rival = parse_numeral("V42/IV", Key.parse("G"))
    spans = [
        span(0, 3, "I"),
        span(3, 1, "IV", confidence=0.3, runners_up=((rival, 0.25),)),
        span(4, 6, "V", confidence=0.6, runners_up=((parse_numeral("iii", Key.parse("C")), 0.2),)),
        span(10, 4, "iv", "a", added=("9",)),
        span(14, 18, "V", cadence="HC", cadence_confidence=0.82, phrase_end=True),
    ]
    return Analysis(read_piece(hymn), spans, hymn, settings=Settings(hymn.name))


@pytest.fixture
def show(tab, tmp_path):
    def show(analysis, reference=()):
        (path := tmp_path / "page.html").write_text(as_html(analysis, reference), encoding="utf-8")
        return tab(path.as_uri())

    return show


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def in_window(page, selector):
    box, top = page.locator(selector).first.bounding_box(), page.locator("nav").bounding_box()["height"]
    return top <= box["y"] <= page.viewport_size["height"] - box["height"]


@both_browsers
def test_labels_stand_under_their_notes_with_all_that_is_known_of_them(show, labelled):
    page = show(labelled)
    assert page.inner_text("h1") == page.title() == "</title><b>Hymn & ü"
    assert texts(page, ".lane .band")[:3] == ["C major", "A minor", "C major"]
    assert texts(page, ".doubtful .rival") == ["G: V42/IV"]
    assert texts(page, ".label .symbol")[3] == "Dm(add9)"
    assert texts(page, ".label .ending:has(.phrase-end)") == ["HC 82%"]
    labels = page.locator(".lane .label:not(.again)").evaluate_all(BOXES)
    heads = page.locator(".measure > .staff:nth-child(1 of .staff) .notehead").evaluate_all(BOXES)
    expected = [heads[index]["left"] for index in (0, 3, 4, 10, 14)]
    assert [label["left"] for label in labels] == pytest.approx(expected, abs=6)
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0


def test_style_movements_notices_and_a_reference_are_shown(show, labelled):
    piece = replace(labelled.piece, movements=(0, 4), notices=("left out <the> drums",))
    spans = [span(0, 16, "bVII"), span(16, 16, "subV7")]
    page = show(
        Analysis(piece, spans, style="pop"),
        [span(0, 8, "bVII"), span(8, 24, "I", given="chord", confidence=np.nan)],
    )
    assert "in the pop style" in page.inner_text("#summary")
    assert texts(page, "#notices li") == ["Left out <the> drums"]
    assert texts(page, "#music > h2") == ["Movement 1", "Movement 2"]
    assert texts(page, "#music > h2 + section button .numeral") == ["♭VII", "subV7"]
    assert texts(page, ".reference .label:not(.differs, .again) .numeral") == ["♭VII"]
    assert texts(page, ".reference .differs:not(.again) .numeral") == ["C"]


@pytest.mark.parametrize(("drawing", "width"), [("score", 1366), ("roll", 1366), ("score", 390)])
def test_long_numerals_on_every_note_neither_collide_nor_leave_the_window(
    show, chorale, tmp_path, drawing, width
):
    source = chorale
    if drawing == "roll":
        write_piece(read_piece(chorale), source := tmp_path / "chorale.mid")
    piece, names = read_piece(source), ["viiø65/bVII", "Cad64", "I", "IVM43", "Ger65"]
    page = show(
        Analysis(piece, [span(n / 2, 0.5, names[n % 5], "f#") for n in range(int(2 * piece.end))], source)
    )
    page.set_viewport_size({"width": width, "height": 700})
    page.wait_for_function("() => (laidOutFor < 500) === (innerWidth < 500)")
    assert page.locator(f".crop > svg.{drawing}").count() > 1
    boxes = page.locator(".lane .label").evaluate_all(BOXES)
    assert len(boxes) == 2 * piece.end
    assert all(
        a["right"] <= b["left"] or a["bottom"] <= b["top"] + 1 or b["bottom"] <= a["top"] + 1
        for a, b in combinations(boxes, 2)
    )
    assert min(box["height"] for box in page.locator(".label .numeral").evaluate_all(BOXES)) > 15
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_playback_sounds_follows_and_pauses_by_space(show, chorale):
    page = show(analyze(chorale))
    page.set_viewport_size({"width": 1366, "height": 360})
    page.locator("#overview").click(position={"x": 560, "y": 5})
    assert in_window(page, "section:has(#cursor) .lane")
    page.click("#play")
    page.click("text=Options")
    page.check("#chords")
    page.evaluate("() => { window.meter = new AnalyserNode(audio); output.connect(meter); }")
    page.wait_for_function(
        "() => { const wave = new Float32Array(256); meter.getFloatTimeDomainData(wave);"
        " return wave.some(sample => sample > 0.02); }"
    )
    page.evaluate("seek(rows.at(-1).onset - 0.2)")
    page.wait_for_selector("section:last-child .now")
    assert in_window(page, "section:last-child .lane")
    page.keyboard.press("Space")
    assert (page.inner_text("#play"), page.is_checked("#chords")) == ("Play", True)


@both_browsers
def test_pins_are_set_by_keys_survive_a_reload_and_are_saved_with_the_earlier_ones(
    show, labelled, chorale, download
):
    earlier = Mark(8, Key.parse("C"), labelled.spans[2].label, end=10)
    page = show(replace(labelled, pins=[earlier]))
    page.keyboard.press("n")
    page.wait_for_selector("#panel")
    assert page.inner_text("#place") == "Bar 1, beat 4"
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    page.wait_for_selector("#readings [aria-pressed=true]:focus")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("2")
    page.wait_for_function("() => view.pins.length === 3")
    page.reload()
    assert texts(page, "#music .pinned .numeral") == ["V42/IV", "iii", "V"]
    path = download(page, "#save", "hymn.pins.tsv")
    pins = read_label_file(path, labelled.piece).marks
    assert [(pin.onset, pin.end, numeral(pin.label)) for pin in pins] == [
        (3, 4, "V42/IV"),
        (4, 8, "iii"),
        (8, 10, "V"),
    ]
    with pytest.raises(InputError, match="belongs to hymn"):
        analyze(chorale, pins=path)


def test_the_score_shows_in_forced_colours_and_print_has_a_legend_and_no_highlight(show, labelled):
    page = show(labelled)
    page.click(".label.doubtful")
    page.emulate_media(forced_colors="active", color_scheme="dark")
    assert (
        page.eval_on_selector(".notehead use", "note => getComputedStyle(note).fill") == "rgb(255, 255, 255)"
    )
    page.emulate_media(media="print", forced_colors="none")
    page.set_viewport_size({"width": 726, "height": 1000})  # A4 between the margins.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    style = page.eval_on_selector(".chosen", "label => ({ ...getComputedStyle(label) })")
    assert style["backgroundColor"] == "rgba(0, 0, 0, 0)"
    assert 0.75 * float(style["fontSize"].removesuffix("px")) >= 7
    assert page.is_visible("#legend") and not page.is_visible("#panel")


def drawn(piece, source=None):
    analysis = Analysis(piece, [span(0, piece.end, "I")], source)
    return draw(analysis, View(analysis).labels).lines


def test_a_long_bar_wraps_with_every_note_in_its_place(tmp_path):
    pitches = "CDEFGAB" * 60
    notes = "".join(
        f"<note><pitch><step>{step}</step><octave>5</octave></pitch><duration>1</duration><voice>1</voice>"
        f"<type>eighth</type><beam>{'begin' if n == 0 else 'end' if n == 419 else 'continue'}</beam></note>"
        for n, step in enumerate(pitches)
    )
    bass = "<note><pitch><step>C</step><octave>4</octave></pitch><duration>4</duration>"
    bass += "<voice>2</voice><type>half</type></note>"
    (path := tmp_path / "cadenza.xml").write_text(
        '<score-partwise><part-list><score-part id="A"/></part-list><part id="A"><measure number="1">'
        f"<attributes><divisions>2</divisions></attributes>{notes}"
        f"<backup><duration>420</duration></backup>{bass * 105}</measure></part></score-partwise>"
    )
    lines = drawn(read_piece(path), path)
    assert len(lines) >= 8
    assert sum(line.svg.count('class="notehead"') for line in lines) == 525
    assert [time for line in lines for time in line.times[:-1]] == [n / 2 for n in range(420)]
    assert all((np.diff(line.xs[:-1]) > 8).all() for line in lines)


@pytest.mark.parametrize("spelled", [False, True])
def test_notes_held_to_the_end_make_a_page_of_linear_size(spelled):
    def size(count):
        notes = [
            (n / 2, (count - n) / 2, 60 + 7 * (n % 3), n % 3 if spelled else UNSPELLED, 0)
            for n in range(count)
        ]
        return sum(
            len(line.svg) for line in drawn(Piece(np.array(notes, NOTE), lay_out([Bar()] * (count // 8))))
        )

    assert size(800) < 4.6 * size(200)
