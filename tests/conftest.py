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
