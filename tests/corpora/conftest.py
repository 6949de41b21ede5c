import pytest

from chordpath import corpora
from chordpath.corpora.music21_works import works, write_pairs


@pytest.fixture(scope="session")
def default_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("works")
    write_pairs(works(), folder)
    return [corpora.load(entry) for entry in corpora.find("pairs", folder)]
