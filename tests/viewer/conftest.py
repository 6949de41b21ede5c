import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from music21 import corpus

from chordpath.analysis import loaded_model
from chordpath.viewer.library import Library
from chordpath.viewer.server import listening

# Eight bars in C, with a chord in every half bar and a melody in quarter notes above it.
HYMN = """X:1
T:</title><b>Hymn & ü
M:4/4
L:1/4
K:C
V:1 name="Tune"
c e f a | g d e c | A c d f | e c d B | c e c A | d f B d | e c d B | c4 |]
V:2 name="Chords" clef=bass
[C,E,G,]2 [F,A,C]2 | [G,,D,B,]2 [C,E,G,]2 | [A,,E,C]2 [D,F,A,]2 | [C,E,G,]2 [G,,D,B,]2 |
[C,E,G,]2 [F,A,C]2 | [D,F,A,]2 [G,,D,B,]2 | [C,E,G,]2 [G,,F,B,]2 | [C,E,G,]4 |]
"""


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def launched(downloads):
    """Each browser is started once, when a test first asks for it. Firefox is driven over WebDriver BiDi."""
    playwright, browsers = pytest.importorskip("playwright.sync_api"), {}
    programs = {"chromium": ["chromium", "chromium-browser"], "firefox": ["firefox-esr", "firefox"]}
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    firefox = {"channel": "moz-firefox", "downloads_path": downloads, "firefox_user_prefs": preferences}

    def browser(name):
        if not (program := next(filter(None, map(shutil.which, programs[name])), None)):
            pytest.skip(f"needs {name} on the PATH")
        if name not in browsers:
            options = firefox if name == "firefox" else {}
            browsers[name] = getattr(driver, name).launch(executable_path=program, **options)
        return browsers[name]

    with playwright.sync_playwright() as driver:
        yield browser


@pytest.fixture
def tab(launched, request):
    """Opens an address in a new tab: of Chromium, unless the test is parametrised. No script may fail."""
    context = launched(getattr(request, "param", "chromium")).new_context(
        viewport={"width": 1366, "height": 625}
    )
    context.set_default_timeout(120_000)  # A first analysis compiles the kernels.
    faults = []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert faults == []


@pytest.fixture
def download(downloads):
    """Clicks a button, and gives the file of that name when it has arrived. Firefox sends no event for it."""

    def click(page, button, name):
        page.on("download", lambda file: file.save_as(downloads / file.suggested_filename))
        (path := downloads / name).unlink(missing_ok=True)
        page.click(button)
        for _ in range(600):
            page.wait_for_timeout(100)
            if path.exists() and path.stat().st_size:
                return path
        pytest.fail(f"{name} was not downloaded")

    return click


@pytest.fixture
def hymn(tmp_path):
    (path := tmp_path / "pieces/hymn.abc").parent.mkdir()
    path.write_text(HYMN, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def chorale():
    return Path(corpus.getWork("bach/bwv66.6"))


@pytest.fixture
def serve():
    """Starts an editor in this process, and gives its address."""
    servers = []

    def start(*paths):
        server, address = listening(Library(paths, loaded_model("full")))
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return address

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def command():
    """Starts `chordpath edit` after some lines of Python, and gives the process and its address."""
    processes = []

    def start(*paths, before=""):
        program = f"{before}\nfrom chordpath.cli import main\nmain()"
        arguments = [sys.executable, "-c", program, "edit", *paths, "--no-browser"]
        processes.append(process := subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
        return process, process.stdout.readline().strip()

    yield start
    for process in processes:
        process.kill()
        process.communicate()
