import csv

import numpy as np
import pytest

from actionrec import read
from tests.helpers import cli, cli_json, stamps

CLIP = "right/p0_right.h5"


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_inspect_finds_what_is_stale_missing_or_unreadable(own_videos, tmp_path):
    flow = tmp_path / "work/flow"
    cli("extract-flow", own_videos, "-o", flow, "--flow", "sparse")
    found = cli_json("inspect", flow / CLIP)
    assert (found["kind"], found["label"], found["state"], found["arrays"]["times"]) == (
        "sparse flow",
        "right",
        "done",
        "20 float64",
    )
    (flow / CLIP).unlink()
    (own_videos / "left/p1_left.avi").write_text("oops")
    found = cli_json("inspect", flow, status=3)
    assert found["files"] == {"done": 7, "failed": 0, "missing": 1, "stale": 1, "damaged": 0}
    assert "7 done, 1 missing, 1 stale" in cli("inspect", flow.parent, status=3).stdout
    found = cli_json("inspect", own_videos, status=3)
    assert (found["frames"], found["sizes"], found["labels"]["left"]) == (160, {"112x96": 8}, 3)
    assert found["problems"] == {"left/p1_left": "it is text, not a video"}


def test_exports_hold_the_stored_values(work, tmp_path):
    flow = read(work / "fisher/flow" / CLIP).arrays
    for form in ("csv", "npz", "idt"):
        cli("export", work / "fisher/flow", "--format", form, "-o", tmp_path / form)
    np.testing.assert_allclose(
        np.load(tmp_path / "npz/right/p0_right.npz")["hof"], flow["hof"] / 255, atol=1e-6
    )
    column = [float(row["mbhx_5"]) for row in table(tmp_path / "csv/right/p0_right.csv")]
    np.testing.assert_allclose(column, flow["mbhx"][:, 5] / 255, atol=1e-6)
    text = np.loadtxt(tmp_path / "idt/right/p0_right.txt")
    assert text.shape == (len(flow["frame"]), 418)
    np.testing.assert_allclose(text[:, -96:], flow["mbhy"] / 255, atol=1e-6)
    cli("export", work / "fisher/fisher", "--format", "npz", "-o", tmp_path / "v.npz")
    vectors = np.load(tmp_path / "v.npz")
    stored = read(work / "fisher/fisher/codebook-1" / CLIP).arrays["hog"]
    np.testing.assert_array_equal(vectors["hog"][vectors["clip"] == CLIP[:-3]][0], stored.ravel())
    assert (vectors["label"][-1], vectors["subject"][-1]) == ("right", "p2")
    assert (
        "--force"
        in cli(
            "export", work / "fisher/fisher", "--format", "npz", "-o", tmp_path / "v.npz", status=1
        ).stderr
    )


@pytest.mark.parametrize(
    ("name", "column", "total"),
    [
        ("fisher/metrics.h5", "tested", 9),
        ("templates/predictions.h5", "nearest_distance_0", None),
        ("fisher/fisher/codebooks/1-hog.h5", "weights", 1),
    ],
)
def test_other_artifacts_export_as_tables(work, tmp_path, name, column, total):
    cli("export", work / name, "--format", "csv", "-o", tmp_path / "t.csv")
    expected = total or -read(work / name).arrays["scores"].max(axis=1).sum()
    assert sum(float(row[column]) for row in table(tmp_path / "t.csv")) == pytest.approx(
        expected, abs=1e-4
    )


def test_vectors_under_several_codebooks_go_to_the_name_given(fitted_work, tmp_path):
    cli("export", fitted_work / "fisher/fisher", "--format", "npz", "-o", tmp_path / "v.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["v.npz"]
    assert np.bincount(np.load(tmp_path / "v.npz")["codebook"]).tolist() == [0, 9, 9, 9]


def test_a_stopped_export_goes_on(work, tmp_path, monkeypatch):
    from actionrec.reports import export

    whole, written = export._export_file, []

    def stop_at_the_fourth(file, out, *rest):
        if len(written) == 3:
            raise KeyboardInterrupt
        written.append(whole(file, out, *rest))

    arguments = "export", work / "fisher/flow", "--format", "npz", "-o", tmp_path
    with monkeypatch.context() as patch:
        patch.setattr(export, "_export_file", stop_at_the_fourth)
        cli(*arguments, status=130)
    before = {name: stamp for name, stamp in stamps(tmp_path).items() if name.endswith(".npz")}
    cli(*arguments)
    assert (len(before), len(stamps(tmp_path))) == (3, 9)
    assert before.items() < stamps(tmp_path).items()
    assert "--force" in cli(*arguments, status=1).stderr


def test_a_report_among_the_videos_is_no_class(own_videos):
    command = "run", own_videos, "-o", own_videos / "work", "--method", "templates"
    first = cli_json(*command, "--report", own_videos / "report")
    assert any((own_videos / "report").glob("*/*.mp4"))
    assert cli_json(*command) == first
