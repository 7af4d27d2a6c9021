from dataclasses import fields

import h5py
import numpy as np
import pytest

from actionrec import read
from actionrec.datasets.clips import Clip
from actionrec.errors import ActionrecError
from actionrec.store.artifact import Header, reading, status, writing
from actionrec.store.atomic import sweep
from actionrec.store.index import earlier_index

HEADER = Header("models", "abc", {"model": {"block": 5}})
VALUES = np.arange(50_000, dtype=np.int32)


@pytest.fixture
def path(tmp_path):
    with writing(tmp_path / "a.h5", HEADER) as file:
        for rows in np.split(VALUES, [0, 7, 7, 30_000]):
            file.append({"rows": rows})
        file.put({"names": ["é", "", "走"], "nothing": np.empty((0, 3))})
    return tmp_path / "a.h5"


def test_arrays_text_and_settings_come_back(path):
    artifact = read(path)
    np.testing.assert_equal(
        artifact.arrays, {"rows": VALUES, "names": ["é", "", "走"], "nothing": np.empty((0, 3))}
    )
    assert (artifact.kind, artifact.settings) == ("models", {"model": {"block": 5}})
    assert status(path, HEADER).state == "done"
    assert status(path, Header("models", "x")).state == "stale"


def test_a_failed_write_leaves_the_old_file_and_no_litter(path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), writing(path, Header("models", "new")):
        raise KeyboardInterrupt
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_writer_that_loses_the_race_accepts_the_winner(tmp_path):
    with writing(tmp_path / "a.h5", HEADER) as slow:
        slow.put({"who": [1]})
        with writing(tmp_path / "a.h5", HEADER) as quick:
            quick.put({"who": [2]})
        sweep([tmp_path / "a.h5"])
    assert read(tmp_path / "a.h5").arrays["who"] == [2]


def test_a_flipped_bit_or_a_lost_tail_is_found(path):
    content = bytearray(path.read_bytes())
    content[content.index(VALUES[40_000:40_004].tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(ActionrecError, match="is damaged"):
        read(path)
    path.write_bytes(content[:5000])
    assert status(path, HEADER).state == "damaged"


def test_the_wrong_kind_and_a_newer_format_are_refused(path):
    with (
        pytest.raises(ActionrecError, match="holds models, not recognizer"),
        reading(path, "recognizer"),
    ):
        pass
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(ActionrecError, match="Upgrade"):
        read(path)


@pytest.mark.parametrize(
    ("settings", "unknown"),
    [
        ({"model": {"block": 5, "depth": 2}}, "depth"),
        ({"sound": {"rate": 8000}}, "sound"),
        ({"classify": {"kernel": "rbf"}}, "rbf"),
    ],
)
def test_an_unknown_setting_is_put_down_to_a_newer_actionrec(path, settings, unknown):
    with writing(path, Header("models", "abc", settings)):
        pass
    with reading(path) as file, pytest.raises(ActionrecError) as caught:
        _ = file.settings
    caught.match(f"written by a newer actionrec.*{unknown}.*Upgrade")
    assert "Delete" not in str(caught.value)


def test_a_newer_actionrecs_folder_is_not_taken_for_an_empty_one(tmp_path):
    with writing(tmp_path / "index.h5", Header("models index", "abc", {"sound": {}})) as file:
        file.put({f"clips/{column.name}": [0] for column in fields(Clip)})
    with pytest.raises(ActionrecError, match="newer actionrec"):
        earlier_index(tmp_path, "models")


@pytest.mark.parametrize("version", [1, 2])
def test_a_setting_whose_name_was_corrupted_is_damage(path, version):
    with h5py.File(path, "r+") as file:
        file.attrs["settings"] = file.attrs["settings"].replace("block", "blocj")
        if version == 1:
            file.attrs["format_version"] = 1
            del file.attrs["checksum"]
    with reading(path) as file, pytest.raises(ActionrecError, match="is damaged"):
        _ = file.settings


def test_foreign_files_are_never_replaced(path):
    text, other = path.with_name("notes.h5"), path.with_name("other.h5")
    text.write_text("mine")
    h5py.File(other, "w").close()
    before = {file: file.read_bytes() for file in (text, other, path)}
    for target in (text, other, path, path.parent):
        with (
            pytest.raises(ActionrecError, match="choose another output"),
            writing(target, Header("metrics", "")),
        ):
            pass
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
