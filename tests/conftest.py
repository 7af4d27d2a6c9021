import os
import shutil

import pytest

from tests.helpers import BY_SUBJECT, FITTED, cli, write_dataset


def pytest_configure(config):
    """Make the same warnings fail in the commands and workers that the tests start."""
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Three people, who each move left, right and down. Tests must not change it."""
    return write_dataset(tmp_path_factory.mktemp("videos"))


@pytest.fixture(scope="session")
def work(videos, tmp_path_factory):
    """Both methods run on `videos`. Tests must not change it."""
    folder = tmp_path_factory.mktemp("work")
    for method in ("fisher", "templates"):
        cli("run", videos, "-o", folder, "--method", method, *BY_SUBJECT, "--keep-tracks")
    return folder


@pytest.fixture(scope="session")
def fitted_work(videos, tmp_path_factory):
    """A run on `videos` with codebooks fitted to each fold. Tests must not change it."""
    folder = tmp_path_factory.mktemp("fitted")
    cli("run", videos, "-o", folder, *BY_SUBJECT, *FITTED)
    return folder


@pytest.fixture
def own_videos(videos, tmp_path):
    return shutil.copytree(videos, tmp_path / "videos")


@pytest.fixture
def own_work(work, tmp_path):
    return shutil.copytree(work, tmp_path / "work")


@pytest.fixture(scope="session", params=["fisher", "templates"])
def recognizer(request, videos, tmp_path_factory):
    path = tmp_path_factory.mktemp("recognizer") / "recognizer.h5"
    one_rate = "--set=video.rate=13.75"  # so that both methods see the same frames
    cli("train", videos, "-o", path, "--method", request.param, one_rate, *BY_SUBJECT)
    return path
