import os
import shutil
import signal
import time

import pytest

from chordpath.workflow import ROOT

PAGE = {"provenance", "report"}


def rules(jobs):
    return {job.partition("/")[0] for job in jobs}


def shard_of(project, name):
    (row,) = (row for row in project.table("corpus/catalogue.tsv") if row["name"] == f"pieces/{name}")
    return f"pieces/{row['shard']}"


def of_shards(jobs):
    return {job for job in jobs if job.startswith(("ingest", "count_features"))}


def edit_under_an_old_date(path):
    before = path.stat()
    text = path.read_bytes()
    path.write_bytes(text.replace(b" V ", b" I ", 1))
    assert path.read_bytes() != text and path.stat().st_size == before.st_size
    os.utime(path, (0, 0))


def test_a_second_run_does_nothing_even_if_files_were_touched(project):
    for path in [*project.folder.glob("pieces/bach/*"), project.folder / "config.yaml"]:
        path.touch()
    assert project.jobs() == set()


def test_an_edit_under_an_old_date_reruns_its_shard_and_what_follows(project):
    edit_under_an_old_date(project.folder / "pieces/bach/004.rntxt")
    jobs, shard = project.planned(), shard_of(project, "bach/004")
    assert len({row["shard"] for row in project.table("corpus/catalogue.tsv")}) > 1
    assert of_shards(jobs) == {f"ingest/{shard}", f"count_features/{shard}-beat"}
    assert rules(jobs) >= {"catalogue", "train", "adapt", "evaluate", *PAGE}
    assert "take_scorer" not in jobs


def test_removing_a_file_reruns_one_shard(project):
    (project.folder / "pieces/bach/019.mid").unlink()
    jobs = project.planned()
    assert len(of_shards(jobs)) == 2 and "catalogue" in jobs


def test_adding_a_file_reruns_its_shard_and_equals_a_run_from_nothing_on_one_core(project, tmp_path):
    project.add("bach/018")
    shard_jobs = of_shards(project.jobs("--cores", "2"))
    shard = shard_of(project, "bach/018")
    assert shard_jobs == {f"ingest/{shard}", f"count_features/{shard}-beat"}

    fresh = project.copy(tmp_path / "fresh", without=("results", ".snakemake"))
    fresh.run("--cores", "1")
    assert "report.html" in fresh.results() and fresh.results() == project.results()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"train": {"restarts": 2}},
            "train/models/seed1 choose_restart/models paper_section predict/models/paper "
            "predict/models/untrained evaluate",
        ),
        (
            {"full": {"loss": "symmetric_difference"}},
            "adapt/models full_section predict/models/adapted evaluate pages",
        ),
        ({"full": {"epochs": 3}}, ""),
    ],
)
def test_a_setting_reruns_the_stages_that_it_affects(project, change, expected):
    project.configure(**change)
    assert project.planned() == {*expected.split(), *PAGE}


def test_a_deleted_result_is_made_again(project):
    (project.folder / "results/scores.tsv").unlink()
    assert project.planned() == {"evaluate", *PAGE}


def test_an_edited_result_stops_the_run_even_if_it_is_older_than_receipts(project):
    shutil.rmtree(project.folder / ".snakemake/chordpath")
    (project.folder / "results/report.html").unlink()
    (scores := project.folder / "results/scores.tsv").write_text("my notes")
    assert "error: results/scores.tsv: the run would replace" in project.run(fails=True)
    assert scores.read_text() == "my notes"


def test_another_split_reads_no_file_again(project):
    project.configure(corpora=[{"folder": "pieces", "test": ["bach/004"]}])
    jobs = project.planned()
    assert not of_shards(jobs) and rules(jobs) >= {"catalogue", "train", "predict_baseline"}


@pytest.mark.parametrize(
    ("module", "rerun", "kept"),
    [
        ("harmony/baseline.py", {"predict_baseline", "evaluate"}, {"ingest", "train", "adapt", "predict"}),
        ("ldp/training.py", {"train", "adapt", "evaluate"}, {"ingest", "catalogue"}),
        ("formats/midi/reader.py", {"ingest", "train", "predict_baseline"}, {"take_scorer"}),
    ],
)
def test_a_changed_module_reruns_the_stages_that_import_it(project, tmp_path, module, rerun, kept):
    checkout = tmp_path / "checkout"
    for name in ("src", "scripts", "workflow", "profiles"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy2(ROOT / "Snakefile", checkout)
    with (checkout / "src/chordpath" / module).open("a") as file:
        file.write("CHANGED = True\n")
    project.environment["PYTHONPATH"] = str(checkout / "src")
    planned = rules(project.planned())
    assert planned >= rerun and not planned & kept


def test_a_killed_run_resumes_and_keeps_a_second_run_out(finished, unstarted):
    target = "results/models/restarts/seed0.json"
    process = unstarted.start(target)
    while not (unstarted.folder / "results/logs/train/models/seed0.log").exists():
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        assert "another run is at work" in unstarted.run(target, fails=True)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    (unstarted.folder / target).write_text('{"half": ')

    assert unstarted.jobs(target) == {"train/models/seed0"}
    assert unstarted.results().items() <= finished.results().items()


def test_results_without_their_records_are_not_trusted(project):
    shutil.rmtree(project.folder / ".snakemake")
    assert "nothing tells what is out of date" in project.run(fails=True)
