"""Make result.png: the editor on a chorale, with an unsure label chosen. Needs Chromium."""

import shutil
import tempfile
from pathlib import Path
from threading import Thread

from music21 import corpus
from playwright.sync_api import sync_playwright

from chordpath import Model
from chordpath.viewer.library import Library
from chordpath.viewer.server import listening

with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    piece = Path(shutil.copy(corpus.getWork("bach/bwv66.6"), folder))
    server, address = listening(Library([piece], Model.load("full")))
    Thread(target=server.serve_forever, daemon=True).start()
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1366, "height": 930})
    page.goto(address, timeout=120_000)
    page.evaluate("select(view.labels.slice(0, 16).reduce((a, b) => (b.percent < a.percent ? b : a)))")
    page.screenshot(path=Path(__file__).with_name("result.png"))
