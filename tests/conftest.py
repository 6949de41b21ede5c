import subprocess
from pathlib import Path

import pytest

from benchmarks.data import MissingDataError, folder


class Data:
    def __truediv__(self, name):
        try:
            return folder(name)
        except MissingDataError as error:
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def shared():
    """`shared / "corpora/asap"` is that folder of the data, or skips the test where it is absent."""
    return Data()


@pytest.fixture(scope="session")
def first_full_model(tmp_path_factory):
    """The file of the full model of 0.1.0."""
    command = ["git", "show", "7e07448:src/chordpath/models/full.model"]
    try:
        content = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True).stdout
    except OSError, subprocess.CalledProcessError:
        pytest.skip("needs the repository's history, which holds the full model of 0.1.0")
    (path := tmp_path_factory.mktemp("old") / "full.model").write_bytes(content)
    return path
