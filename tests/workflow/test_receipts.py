import os
import time
from pathlib import Path

import pytest

from chordpath.files import InputError
from chordpath.workflow import receipts

FOLDER, OUTPUT = Path("results/analyses"), Path("results/scores.tsv")


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FOLDER.mkdir(parents=True)


def publish(**texts):
    return [path.name for path in receipts.publish(((n, t.encode()) for n, t in texts.items()), FOLDER)]


def held():
    return {path.name: path.read_text() for path in FOLDER.glob("[!.]*")}


def check(finished_at=None):
    receipts.check(str(OUTPUT).__eq__, lambda path: finished_at)


def test_publishing_replaces_and_deletes_only_its_own_unedited_files():
    (FOLDER / "before").write_text("mine")
    assert publish(before="1", plain="1", edited="1", gone="1", edited_and_gone="1") == ["before"]
    for name in ("edited", "edited_and_gone", "thesis"):
        (FOLDER / name).write_text("mine")
    mine = dict.fromkeys(["before", "edited", "edited_and_gone", "thesis"], "mine")
    for version in "23":
        assert publish(before=version, plain=version, edited=version) == ["before", "edited"]
        assert held() == mine | {"plain": version}
    (FOLDER / "edited").unlink()
    assert not receipts.is_whole(FOLDER) and not publish(edited="3") and held()["edited"] == "3"


def test_a_folder_without_a_receipt_is_told_apart_by_snakemakes_stamp():
    for name in ("plain", "edited", receipts.STAMP):
        (FOLDER / name).write_text("1")
    time.sleep(0.02)
    for name in ("edited", "thesis"):
        (FOLDER / name).write_text("mine")
        os.utime(FOLDER / name, (0, 0))
    publish(plain="2", edited="2")
    assert held() == {"plain": "2", "edited": "mine", "thesis": "mine"}


def test_an_output_stops_the_run_if_it_is_the_users():
    OUTPUT.write_text("mine")
    with pytest.raises(InputError, match=r"scores\.tsv: the run would replace"):
        check()
    check(finished_at=OUTPUT.stat().st_mtime)
    with receipts.writing([str(OUTPUT)]):
        check()  # As after a kill.
        OUTPUT.write_text("ours")
    OUTPUT.touch()
    check()
    OUTPUT.write_text("edit")
    with pytest.raises(InputError):
        check(finished_at=OUTPUT.stat().st_mtime)
