"""What the editor's server refuses, and what it does to the files beside a piece."""

import json
import os
import re
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

from chordpath import InputError, analyze
from chordpath.analysis import FORMATS
from chordpath.viewer import library


class Client:
    def __init__(self, address, name="hymn.abc"):
        self.url = urlsplit(address)
        self.home, self.name = f"/{self.url.path.split('/')[1]}/", name

    def ask(self, path, body=None, **headers):
        connection = HTTPConnection(self.url.netloc)
        path = path if path.startswith("/") else self.home + path
        connection.request(
            "GET" if body is None else "POST", path, body, {"Content-Type": "application/json"} | headers
        )
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")

    def view(self):
        return json.loads(self.ask(f"analysis?name={quote(self.name)}")[1])

    def edit(self, action, headers=None, **more):
        change = {"action": action, "drawing": self.view()["drawing"], **more}
        return self.ask(f"analysis?name={quote(self.name)}", json.dumps(change), **headers or {})

    def pin(self, onset, text, **headers):
        return self.edit("pin", headers, pins=[{"onset": onset, "end": onset + 2, "text": text}])

    def pins(self):
        return [pin["text"] for pin in self.view()["pins"]]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_only_its_own_pages_with_the_token_are_answered(serve, hymn):
    client, other = Client(serve(hymn)), Client(serve(hymn))
    assert client.url.hostname == "127.0.0.1"
    for path in "/", "/analysis?name=hymn.abc", f"{other.home}piece?name=hymn.abc", client.home[:-2] + "/":
        assert client.ask(path)[0] == 403
    for headers in (
        {"Host": f"example.org:{client.url.port}"},
        {"Origin": "http://example.org"},
        {"Origin": f"http://{other.url.netloc}"},
        {"Origin": "null"},
    ):
        assert client.ask("", **headers)[0] == client.pin(8, "IV6", **headers)[0] == 403
    assert names_in(hymn.parent) == ["hymn.abc"]
    assert client.pin(8, "IV6", Origin=f"http://{client.url.netloc}")[0] == 200


def test_nothing_outside_the_given_paths_is_touched(serve, hymn, tmp_path):
    (outside := tmp_path / "outside.abc").write_bytes(hymn.read_bytes())
    hymn.with_name("link.abc").symlink_to(outside)
    client = Client(serve(hymn.parent))
    for name in "../outside.abc", str(outside), "link.abc":
        assert client.ask(f"piece?name={quote(name)}")[0] == 404
    assert "link.abc: is left out" in client.ask("")[1]
    assert client.ask("upload?name=../new.abc", hymn.read_bytes())[0] == 422
    hymn.with_suffix(".pins.tsv").symlink_to(tmp_path / "elsewhere.tsv")
    assert "hymn.pins.tsv: is a link" in client.ask("piece?name=hymn.abc")[1]
    assert names_in(tmp_path) == ["outside.abc", "pieces"]
    assert "no folder to go in" in Client(serve(outside)).ask("upload?name=new.abc", hymn.read_bytes())[1]


def test_uploads_are_limited_checked_and_replace_nothing(serve, hymn, monkeypatch):
    client, original = Client(serve(hymn.parent)), hymn.read_bytes()
    monkeypatch.setattr(library, "MAX_MEGABYTES", 1)
    for name, content, cause in [
        ("big.abc", b"%" * 1_000_001, "holds more than 1 MB"),
        ("empty.mid", b"", "is empty"),
        ("notes.docx", b"PK", "is not a kind of file"),
        ("cut.musicxml", b"<score-partwise>", "is cut short"),
    ]:
        status, line = client.ask(f"upload?name={name}", content)
        assert (status, line.startswith(f"{name}: {cause}"), "\n" in line) == (422, True, False), line
    assert client.ask("upload?name=hymn.abc", original)[1].endswith("=hymn.abc")
    assert client.ask("upload?name=hymn.abc", original + b"%\n")[1].endswith("=hymn-2.abc")
    assert (names_in(hymn.parent), hymn.read_bytes()) == (["hymn-2.abc", "hymn.abc"], original)


def test_a_bad_file_gets_its_line_and_a_missing_one_stops_the_command(serve, hymn):
    hymn.with_name("<b>.mid").write_bytes(b"MThd")
    status, page = Client(serve(hymn.parent)).ask(f"piece?name={quote('<b>.mid')}")
    assert status == 422
    assert re.search('class="problem">[^<]*&lt;b&gt;.mid: ', page)
    with pytest.raises(InputError, match=r"absent\.mid: No such file"):
        serve(hymn.with_name("absent.mid"))


def test_two_editors_and_a_text_editor_share_one_pins_file(serve, hymn):
    first, second, path = Client(serve(hymn)), Client(serve(hymn)), hymn.with_suffix(".pins.tsv")
    assert second.pins() == []
    first.pin(8, "IV6")
    second.pin(20, "ii7")
    assert first.pins() == ["C: IV6", "C: ii7"]
    path.write_text(by_hand := "# Ask about bar 3.\n" + path.read_text().replace("IV6", "vi7"))
    first.pin(0, "I6")
    assert second.pins() == ["C: I6", "C: vi7", "C: ii7"]
    assert [kept.read_text() for kept in (hymn.parent / ".replaced").iterdir()] == [by_hand]


def test_pins_that_cannot_be_read_are_never_written_over(serve, hymn):
    client = Client(serve(hymn))
    drawing = client.view()["drawing"]
    (path := hymn.with_suffix(".pins.tsv")).write_text(text := "measure\tkey\tnumeral\n3\tC\tVx9\n")
    status, line = client.ask("analysis?name=hymn.abc", json.dumps({"action": "undo", "drawing": drawing}))
    assert (status, "hymn.pins.tsv: line 2" in line, path.read_text()) == (422, True, text)


def test_pieces_of_one_stem_and_tunes_of_one_book_have_their_own_pins(serve, hymn, chorale):
    hymn.with_suffix(".mxl").write_bytes(chorale.read_bytes())
    text = hymn.read_text(encoding="utf-8")
    hymn.with_name("book.abc").write_text(f"{text}\n{text.replace('X:1', 'X:2')}", encoding="utf-8")
    address = serve(hymn.parent)
    typed = {
        "hymn.abc": "C: I6",
        "hymn.mxl": "A: V",
        "book.abc, tune 1": "C: ii",
        "book.abc, tune 2": "C: vi",
    }
    for name, text in typed.items():
        Client(address, name).pin(4, text)
    assert {name: Client(address, name).pins() for name in typed} == {
        name: [text] for name, text in typed.items()
    }
    assert "would take hymn.abc in its place" in Client(address, "hymn.mxl").edit("check")[1]
    with pytest.raises(InputError, match=r"belongs to hymn\.abc"):
        analyze(chorale, pins=hymn.with_suffix(".pins.tsv"))


def test_checked_keeps_other_labels_and_follows_later_edits(serve, hymn):
    client = Client(serve(hymn))
    (theirs := hymn.with_suffix(".tsv")).write_text(text := "measure\tkey\tnumeral\n1\tC\tI\n")
    assert "already has labels in hymn.tsv" in client.edit("check")[1]
    assert theirs.read_text() == text
    theirs.unlink()
    client.edit("check")
    assert client.view()["checked"]
    os.utime(theirs, (0, 0))
    client.pin(8, "IV6")
    assert not client.view()["checked"]
    assert "Edited since it was checked" in client.ask("")[1]


def test_every_format_is_exported_as_analyze_writes_it(serve, hymn):
    client = Client(serve(hymn))
    client.pin(8, "IV6")
    analysis = analyze(hymn, pins=hymn.with_suffix(".pins.tsv"))
    for name in FORMATS:
        assert client.ask(f"analysis?name=hymn.abc&format={name}") == (
            200,
            analysis.render(name).decode(errors="replace"),
        )
