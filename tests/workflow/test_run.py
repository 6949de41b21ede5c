import hashlib
import json
import re
import shutil
import subprocess

import pytest
from lxml import html

from chordpath.formats.midi.writer import write_piece
from chordpath.formats.pieces import read_piece
from chordpath.harmony.model import Model


def page_of(project):
    return html.parse(project.folder / "results/report.html").getroot()


def test_training_lowers_the_loss_at_every_step_and_beats_its_start(finished):
    losses = json.loads((finished.folder / "results/models/restarts/seed0.json").read_bytes())["loss_by_step"]
    assert losses == sorted(losses, reverse=True) and losses[-1] < losses[0] / 4
    scores = {row["system"]: row for row in finished.table("scores.tsv")}
    assert set(scores) == {"adapted", "full", "paper", "untrained", "music21"}
    assert float(scores["paper"]["chord"]) > float(scores["untrained"]["chord"]) + 30


def test_no_model_meets_a_test_piece(finished):
    paper, adapted = (Model.load(finished.folder / f"results/models/{n}.model") for n in ("paper", "adapted"))
    assert paper.card["pieces"] == [f"pieces/bach/{number:03}" for number in (4, 6, 16, 19)]
    assert set(adapted.card["adapted"]["pieces"]) <= {*paper.card["pieces"], "pieces/bach/002"}
    assert {row["piece"] for row in finished.table("scores_by_piece.tsv")} == {
        "pieces/bach/001",
        "pieces/bach/010",
    }


def test_the_opening_figures_leave_out_the_music_that_the_shipped_model_knows(finished):
    rows = [row for row in finished.table("scores_by_piece.tsv") if row["system"] == "adapted"]
    assert [(row["piece"][-3:], row["held_out"]) for row in rows] == [("010", "test"), ("001", "test_seen")]
    opening = page_of(finished).find(".//header").text_content()
    assert "On the 1 piece kept for testing" in opening and f"right {float(rows[0]['rn']):.1f}%" in opening


def test_the_report_links_only_to_the_test_pieces_and_names_the_unreadable_file_as_text(finished):
    page = page_of(finished)
    assert "pieces/<b>broken.mid: " in page.text_content()
    links = [link for _, _, link, _ in page.iterlinks() if not link.startswith(("#", "data:"))]
    assert links == ["pages/pieces/bach/001.html", "pages/pieces/bach/010.html"]
    assert all('"reference":[{' in (finished.folder / "results" / link).read_text("utf-8") for link in links)
    captions = " ".join(image.get("alt") for image in page.iter("img"))
    assert all(words in captions for words in ("loss by step", "figure 4", "figure 5", "The opening of"))


def test_provenance_has_the_config_seeds_inputs_and_versions(finished):
    record = json.loads((finished.folder / "results/provenance.json").read_bytes())
    midi = hashlib.sha256((finished.folder / "pieces/bach/001.mid").read_bytes()).hexdigest()
    assert record["inputs"]["pieces/bach/001.mid"] == midi
    assert record["config"]["train"]["rounds"] == 2 and record["seeds"]["train.seed"] == 0
    assert {"python", "chordpath", "numpy", "numba", "snakemake"} <= set(record["versions"])
    assert (
        f"code: {record['code']['train']}"
        in (finished.folder / "results/logs/train/models/seed0.log").read_text()
    )


def test_snakemakes_own_report(project):
    project.run("--report", "snakemake.html")
    assert "scores.tsv" in (project.folder / "snakemake.html").read_text(encoding="utf-8")


def test_a_missing_folder_is_named_before_any_job(empty):
    empty.configure(corpora=[{"music21": ["bach/001"]}, {"folder": "nowhere"}])
    assert re.search(r"^error: .*nowhere: is not a folder\n$", empty.run(fails=True), re.MULTILINE)
    assert not (empty.folder / "results").exists()


def test_a_cluster_gives_the_same_results(finished, unstarted):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    submit = unstarted.folder / "submit"
    submit.write_text('#!/bin/sh\nsh "$1" >>cluster.log 2>&1 &\necho $!\n')
    submit.chmod(0o755)
    cluster = "--executor cluster-generic --cluster-generic-submit-cmd ./submit --jobs 4"
    output = unstarted.run(
        "results/models/paper.model", *cluster.split(), "--seconds-between-status-checks=1"
    )
    assert "external jobid" in output
    assert (
        "models/paper.model" in unstarted.results()
        and unstarted.results().items() <= finished.results().items()
    )


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in ("init -q", "add .", "commit -qm pieces --no-gpg-sign"):
        subprocess.run([*git, *arguments.split()], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_git_and_music21_corpora_with_their_faults(empty):
    empty.add("bach/001", "bach/002", "bach/004", to="songs.git")
    folder = empty.folder / "songs.git/bach"
    write_piece(read_piece(folder / "002.mid").transposed(1), folder / "002.mid")
    music21 = {"music21": ["bach/001", "bach/006"], "test": ["bach/001"]}
    git = {"git": folder.parent.as_uri(), "commit": commit(folder.parent)}
    empty.configure(corpora=[git, music21], split={"validation": 0, "test": 0})
    empty.run("results/corpus/catalogue.tsv")
    assert {row["name"]: row["fault"] or row["split"] for row in empty.table("corpus/catalogue.tsv")} == {
        "music21/bach/001": "test",
        "music21/bach/006": "training",
        "songs/bach/001": "duplicate",
        "songs/bach/002": "misaligned",
        "songs/bach/004": "training",
    }
    assert empty.jobs("results/corpus/catalogue.tsv") == set()

    (folder / "002.mid").unlink()
    empty.configure(corpora=[git | {"commit": (second := commit(folder.parent))}, music21])
    assert empty.jobs("results/corpus/catalogue.tsv") == {
        f"fetch_corpus/{second}",
        "ingest/songs/s",
        "catalogue",
    }
    assert len(empty.table("corpus/catalogue.tsv")) == 4

    shutil.rmtree(empty.folder / "results/music21")
    assert "write_midi/music21" in empty.jobs("results/corpus/catalogue.tsv", "--dry-run")

    empty.configure(corpora=[git | {"commit": second, "test": ["bach/099"]}, music21])
    shutil.rmtree(empty.folder / "results/git")
    for _ in ("as it is fetched", "once it is there"):
        output = empty.run("results/corpus/catalogue.tsv", fails=True)
        assert "'bach/099' matches no piece" in output and "Traceback" not in output


def test_folds_a_sweep_and_a_loss_of_ones_own(project):
    loss = project.folder / "mine.py"
    loss.write_text("def roots(reference, guess):\n    return reference.root != guess.root\n")
    (project.folder / "wrapper.py").write_text("from mine import roots\n")
    project.configure(
        split={"folds": 2}, sweep={"loss": ["wrapper.py:roots"]}, train={"rounds": 1}, full={"enabled": False}
    )
    project.run("results/scores.tsv")
    folds = [
        (row["settings"], row["pieces"]) for row in project.table("scores.tsv") if row["held_out"] == "folds"
    ]
    assert folds == [("", "5"), ("loss=wrapper.py-roots", "5")]
    fitted = [
        Model.load(project.folder / f"results/folds/fold{n}/paper.model").card["pieces"] for n in (1, 2)
    ]
    assert sorted(name[-3:] for names in fitted for name in names) == ["002", "004", "006", "016", "019"]

    loss.write_text(loss.read_text().replace("root !=", "bass !="))
    trained = {job for job in project.planned() if job.startswith("train")}
    assert trained == {f"train/sweep/loss=wrapper.py-roots/fold{n}/seed0" for n in (1, 2)}


def test_unlabelled_music_is_analysed_around_the_users_files(empty):
    empty.add("bach/001", "bach/002", to="music")
    (empty.folder / "music/empty.mid").touch()
    tune = "M:4/4\nL:1/4\nK:{}\n[CEG]2 [FAc]2 | [GBd]2 [CEG]2 |]\n\n"
    (empty.folder / "music/book.abc").write_text(f"X:1\n{tune.format('C')}X:2\n{tune.format('C')}")
    config = "corpora: []\nanalyze: {folder: music, formats: [romantext]}"
    (empty.folder / "config.yaml").write_text(config)
    analyses = empty.folder / "results/analyses"
    analyses.mkdir(parents=True)
    (analyses / "thesis.xlsx").write_text("mine")
    empty.run()
    assert [(row["piece"], row["group"], row["key"]) for row in empty.table("statistics/pieces.tsv")] == [
        *((f"book.{n}", "(no folder)", "C") for n in (1, 2)),
        ("001", "bach", "G"),
        ("002", "bach", "A"),
    ]
    assert "music/empty.mid: " in page_of(empty).text_content()

    corrected = (analyses / "001.tsv").read_text("utf-8").replace("\tI\t", "\tbVI\t", 1)
    (analyses / "001.tsv").write_text(corrected, "utf-8")
    (empty.folder / "music/bach/002.mid").unlink()
    assert "kept your results/analyses/001.tsv" in empty.run("results/analyses")
    assert (analyses / "001.tsv").read_text("utf-8") == corrected and (analyses / "thesis.xlsx").exists()
    assert "bVI" in {row["numeral"] for row in empty.table("statistics/numerals.tsv")}
    assert not list(analyses.glob("002.*")) and empty.jobs("results/analyses", "--dry-run") == set()
    (analyses / "001.rntxt").unlink()
    assert empty.jobs("results/analyses", "--dry-run") == {"gather_analyses"}


def test_the_oom_experiments_need_no_corpus(empty):
    empty.configure(corpora=[], oom={"collections": 0})
    empty.run()
    assert "OOM" in page_of(empty).text_content()


def test_fine_tuning_leaves_the_validation_pieces_to_ldp(project, first_full_model):
    pytest.importorskip("torch")
    project.configure(full={"fine_tune": True, "epochs": 1, "model": str(first_full_model)})
    project.run("results/sections/full.json")
    card = Model.load(project.folder / "results/models/adapted.model").card
    assert card["adapted"]["pieces"] == card["validation"]["pieces"] == ["pieces/bach/002"]
    assert [name[-3:] for name in card["fine_tuned"]["names"]] == ["004", "006", "016", "019"]
    assert all(
        card["validation"]["kept"][name] >= score for name, score in card["validation"]["start"].items()
    )


def test_a_new_scorer_is_fitted_on_training_and_adapted_on_validation(project):
    pytest.importorskip("torch")
    project.configure(full={"fit_scorer": True, "epochs": 1})
    project.run("results/models/adapted.model")
    model = Model.load(project.folder / "results/models/adapted.model")
    assert model.card["fitted"]["pieces"] == 4 and model.card["adapted"]["pieces"] == ["pieces/bach/002"]
