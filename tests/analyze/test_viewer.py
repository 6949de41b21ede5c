import shutil
from dataclasses import replace
from itertools import pairwise

import pytest

from chordpath import Analysis, analyze
from chordpath.formats.labels.reader import read_marks
from chordpath.formats.midi.writer import write_piece
from chordpath.music.label import Key, Mark, Span
from chordpath.music.numeral import parse_numeral

BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open an analysis. The page must ask for no other file and raise no error."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 500}, offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: None if request.url.endswith("page.html") else faults.append(request))

    def show(analysis):
        page.goto(analysis.write(tmp_path / "page.html").as_uri())
        return page

    yield show
    page.close()
    assert faults == []


def test_labels_stand_under_their_notes(show, awkward):
    page = show(awkward)
    assert page.inner_text("h1") == page.title() == "</title><b>Air & ü"
    assert page.locator(".lane .band").all_inner_texts() == ["C major", "A minor"]
    assert page.locator(".doubtful .rival").all_inner_texts() == ["V42"]
    labels = page.locator(".mark").evaluate_all(BOXES)
    heads = page.locator(".measure > .staff:nth-child(1 of .staff) .notehead").evaluate_all(BOXES)
    expected = [heads[index]["left"] for index in (0, 1, 3, 5, 6, 7, 9, 12)]
    assert [label["left"] for label in labels] == pytest.approx(expected, abs=6)


@pytest.mark.parametrize("drawing", ["score", "roll"])
def test_long_numerals_on_every_note_do_not_collide(show, chorale, tmp_path, drawing):
    source = chorale
    if drawing == "roll":
        write_piece(analyze(chorale).piece, source := tmp_path / "chorale.mid")
    piece, texts = analyze(source).piece, ["viiø65/bVII", "Cad64", "I", "IVM43", "Ger65"]
    spans = [Span(n / 2, 0.5, parse_numeral(texts[n % 5], Key(6, True))) for n in range(int(2 * piece.end))]
    page = show(Analysis(piece, spans, source))
    assert page.locator(f"section > svg.{drawing}").count() > 1
    boxes = page.locator(".mark").evaluate_all(BOXES)
    assert len(boxes) == len(spans)
    assert all(a["right"] <= b["left"] or a["bottom"] <= b["top"] for a, b in pairwise(boxes))
    assert max(box["right"] for box in boxes) <= 1100


def test_playback_sounds_and_follows(show, chorale):
    page = show(analyze(chorale))
    page.locator("#overview").click(position={"x": 900, "y": 5})
    start = int(page.locator(".now").first.get_attribute("data-index"))
    page.click("#play")
    page.evaluate("() => { window.meter = new AnalyserNode(audio); output.connect(meter); }")
    page.wait_for_function(
        "() => { const wave = new Float32Array(256); meter.getFloatTimeDomainData(wave);"
        " return wave.some(sample => sample > 0.02); }"
    )
    page.wait_for_function(f"() => document.querySelector('.now').dataset.index > {start} && scrollY > 0")
    page.click("#play")
    assert page.inner_text("#play") == "Play"
    assert page.locator("section").last.locator("#cursor").is_visible()


def test_a_pinned_reading_is_saved_with_the_earlier_pins(show, awkward, tmp_path):
    earlier = [Mark(3, Key.parse("G")), Mark(7, Key.parse("a"))]
    page = show(replace(awkward, pins=earlier))
    page.click(".mark.doubtful")
    assert page.inner_text("#readings strong") == "Bar 1, beat 2.5"
    page.locator("#readings tr", has_text="25%").get_by_role("button").click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "pins.tsv")
    chosen = Mark(2.5, Key.parse("C"), awkward.spans[2].runners_up[0][0])
    assert read_marks(tmp_path / "pins.tsv", awkward.piece) == [chosen, earlier[1]]
