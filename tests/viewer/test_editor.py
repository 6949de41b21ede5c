"""The editor as it is used: in a browser, by keys and by mouse."""

import csv
import subprocess
import sys

import pytest
import yaml

from chordpath import analyze, numeral, read_labels, read_piece
from chordpath.formats.midi.writer import write_piece

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)
both_browsers = pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)


def label(page, onset):
    return page.locator(f'#music [data-onset="{onset}"]').first


def settled(page):
    """The labels on show, as {onset: text}, once every key pressed has had its answer."""
    shown = page.evaluate("async () => { await queue; return view.labels.map((l) => [l.onset, l.reading]); }")
    return dict(shown)


def type_at(page, onset, text):
    label(page, onset).click()
    page.keyboard.type(f"{text}\n")
    return settled(page)


def from_file(piece):
    spans = analyze(piece, pins=piece.with_suffix(".pins.tsv")).spans
    return {span.onset: (f"{span.label.key}: {numeral(span.label)}", span.end) for span in spans}


@both_browsers
def test_edits_are_saved_reloaded_undone_and_exported(tab, serve, hymn, download):
    original = hymn.read_bytes()
    page = tab(serve(hymn))
    before = settled(page)
    assert type_at(page, 8, "IV6")[8] == "C: IV6" != before[8]
    assert "".join(label(page, 8).locator(".numeral").inner_text().split()) == "IV6"
    edited = type_at(page, 20, "Dm7")
    assert edited[20] == "C: ii7"
    assert from_file(hymn)[8] == ("C: IV6", 10)

    page.reload()
    assert settled(page) == edited
    assert page.locator("#music .pinned").count() == 2
    page.keyboard.press("Control+z")
    page.keyboard.press("Control+z")
    assert settled(page) == before
    assert from_file(hymn)[8][0] == before[8]
    page.click("#redo")
    assert settled(page)[8] == "C: IV6"

    page.click("text=Export")
    assert b"m3 IV6" in download(page, "[data-format=romantext]", "hymn.analysis.rntxt").read_bytes()
    label(page, 8).click()
    page.keyboard.press("Delete")
    assert settled(page) == before
    assert hymn.read_bytes() == original


@both_browsers
def test_two_tabs_keep_each_others_work(tab, serve, hymn):
    address = serve(hymn)
    first, second = tab(address), tab(address)
    type_at(second, 8, "IV6")
    first.bring_to_front()
    shown = type_at(first, 20, "ii7")
    assert (shown[8], shown[20]) == ("C: IV6", "C: ii7")
    second.bring_to_front()
    expect(second.locator("#music .pinned")).to_have_count(2)
    assert {text for text, _ in from_file(hymn).values()} >= {"C: IV6", "C: ii7"}


@both_browsers
def test_a_server_killed_during_a_save_loses_no_earlier_edit(tab, command, serve, hymn):
    die_in_second_save = """
import os, pathlib
def write_bytes(path, content, whole=pathlib.Path.write_bytes):
    if b"ii7" not in content:
        return whole(path, content)
    whole(path, content[: len(content) // 2])
    os.kill(os.getpid(), 9)
pathlib.Path.write_bytes = write_bytes
"""
    process, address = command(hymn, before=die_in_second_save)
    page = tab(address)
    type_at(page, 8, "IV6")
    assert type_at(page, 20, "ii7")[20] != "C: ii7"
    assert process.wait() == -9
    assert "has stopped" in page.inner_text("#type .problem")
    assert page.input_value("#typed") == "ii7"
    page.goto(serve(hymn))
    assert settled(page)[8] == "C: IV6"
    assert page.inner_text("#pin-count") == "1 pin"


@both_browsers
def test_dropped_and_checked_pieces_are_a_corpus(tab, serve, hymn, chorale, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    write_piece(read_piece(chorale), midi := tmp_path / "chorale.mid")
    (broken := tmp_path / "broken.mid").write_bytes(b"MThd")
    page = tab(serve())
    page.set_input_files("input", broken)
    expect(page.locator("#status")).to_contain_text("broken.mid: ")
    for path in hymn, midi:
        page.set_input_files("input", path)
        page.wait_for_url(f"**/piece?name={path.name}")
        if path == hymn:
            type_at(page, 8, "IV6")
        page.click("#check")
        expect(page.locator("#check")).to_have_attribute("aria-pressed", "true")
        page.click("text=All pieces")
        expect(page.locator("tr", has_text=path.name)).to_contain_text("Checked")
    folder = tmp_path / "chordpath-pieces"
    assert [numeral(s.label) for s in read_labels(folder / "hymn.tsv", read_piece(hymn)) if s.onset == 8] == [
        "IV6"
    ]
    if "firefox" in request.node.name:
        return  # The files are the same, and training on them is slow.

    config = {
        "version": 1,
        "corpora": [{"folder": folder.name, "test": ["chorale"], "validation": []}],
        "train": {"rounds": 1, "restarts": 1},
        "oom": {"enabled": False},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    run = [sys.executable, "-m", "chordpath", "run", "results/models/paper.model", "--cores", "1"]
    done = subprocess.run(run, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with (tmp_path / "results/corpus/catalogue.tsv").open() as table:
        assert sorted(row["split"] for row in csv.DictReader(table, delimiter="\t")) == ["test", "training"]
    assert analyze(hymn, model=tmp_path / "results/models/paper.model").spans


def test_split_merge_and_move(tab, serve, hymn):
    page = tab(serve(hymn))
    label(page, 8).click()
    page.keyboard.type("s")
    settled(page)
    page.keyboard.type("I6\n")
    assert [settled(page)[onset] for onset in (8, 9)] == ["C: vi", "C: I6"]
    label(page, 8).click()
    page.keyboard.type("m")
    assert 9 not in settled(page)
    label(page, 10).click()
    page.keyboard.type(".")
    settled(page)
    assert (from_file(hymn)[8], from_file(hymn)[11]) == (("C: vi", 11), ("C: ii", 12))
    label(page, 11).drag_to(label(page, 8), target_position={"x": 4, "y": 4})
    assert 11 not in settled(page)
    assert from_file(hymn)[8] == ("C: ii", 12)


def test_bars_get_a_key_and_the_changes_are_shown(tab, serve, hymn):
    page = tab(serve(hymn))
    type_at(page, 10, "ii")
    staves = page.locator(".staves").first.bounding_box()
    start, stop = (label(page, onset).bounding_box()["x"] + 8 for onset in (8, 14))
    page.mouse.move(start, staves["y"] + 40)
    page.mouse.down()
    page.mouse.move(stop, staves["y"] + 40, steps=3)
    page.mouse.up()
    assert page.inner_text("#place") == "Bars 3 to 4"
    page.keyboard.type("kF major\n")
    shown = settled(page)
    assert [shown[onset][:2] for onset in (8, 10, 12, 14)] == ["F:"] * 4
    assert shown[10] == "F: vi"
    assert page.locator("#music .changed").count() >= 4
    label(page, 10).click()
    assert page.inner_text("#was") == "Was C: ii"


def test_keys_pressed_ahead_of_the_answers_act_in_order(tab, serve, hymn):
    page = tab(serve(hymn))
    label(page, 8).click()
    for text in "IV6", "ii7", "Cad64":
        page.keyboard.type(f"{text}\n")
        page.keyboard.press("ArrowRight")
    assert [settled(page)[onset] for onset in (8, 10, 12)] == ["C: IV6", "C: ii7", "C: Cad64"]


def test_cadences_are_marked_and_removed(tab, serve, hymn):
    page = tab(serve(hymn))
    label(page, 14).click()
    page.select_option("#cadence", "HC")
    expect(label(page, 14).locator(".cadence")).to_have_text("HC")
    type_at(page, 14, "V7")
    expect(label(page, 14).locator(".cadence")).to_have_text("HC")
    page.select_option("#cadence", "")
    expect(label(page, 14).locator(".cadence")).to_have_count(0)


def test_meter_pickup_and_parts_are_set_and_pins_stay_on_their_notes(tab, serve, hymn):
    write_piece(read_piece(hymn), midi := hymn.with_name("played.mid"))
    page = tab(serve(midi))
    type_at(page, 8, "IV6")
    page.click("text=Options")
    page.fill("[name=meter]", "threeish")
    page.click("text=Analyse again")
    expect(page.locator("#settings .problem")).to_contain_text("threeish")
    page.fill("[name=meter]", "3/4")
    page.fill("[name=pickup]", "1")
    page.get_by_label("Tune").uncheck()
    page.click("text=Analyse again")
    expect(page.locator("#summary")).to_contain_text("Without Tune")
    page.locator("#music .pinned").click()
    assert page.inner_text("#place") == "Bar 3, beat 2"
    again = analyze(midi, pins=midi.with_suffix(".pins.tsv"))
    assert again.piece.measures["numerator"][1] == 3
    assert [span.onset for span in again.spans] == list(settled(page))


def test_a_slip_and_an_unmet_pin_are_explained_in_place(tab, serve, hymn):
    rows = "onset\tduration\tkey\tnumeral\n0\t8\tG\t\n2\t2\tC\tIV\n"
    hymn.with_suffix(".pins.tsv").write_text(f"# chordpath pins: 2\n{rows}")
    page = tab(serve(hymn))
    assert "is not met: it contradicts the pin" in page.inner_text("#music .problem")
    type_at(page, 8, "Vx9")
    assert "'Vx9' is not a Roman numeral" in page.inner_text("#type .problem")


@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_axe_finds_nothing_serious(tab, serve, chorale, hymn, width, scheme):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    (copy := hymn.with_name(chorale.name)).write_bytes(chorale.read_bytes())
    page = tab(serve(hymn.parent))
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    findings = axe.run(page).response["violations"]
    page.click(f"text={copy.name}")
    type_at(page, 1, "D: ii")
    findings += axe.run(page).response["violations"]
    page.click("text=Options")
    findings += axe.run(page, "#options").response["violations"]
    page.goto(analyze(copy).write(hymn.with_name("page.html")).as_uri())
    label(page, 1).click()
    findings += axe.run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]) for each in findings if each["impact"] != "minor"] == []
