"""The worked example on the architecture page."""

import re

import numpy as np

import actionrec
from actionrec import features
from tests.helpers import BY_SUBJECT, ROOT, cli_json, moving_patch, write_clip


def test_one_module_and_one_line_add_a_feature_to_every_command(tmp_path, monkeypatch):
    page, module = (ROOT / "docs/architecture.md").read_text(), {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], module)
    monkeypatch.setattr(features, "_FEATURES", [*features._FEATURES, module["Greys"]])

    def clip(label, seed):
        return np.array(moving_patch("left", seed)) // 2 + np.uint8(100 * (label == "light"))

    for person in range(3):
        for label in ("dark", "light"):
            write_clip(tmp_path / f"v/{label}/p{person}_.avi", clip(label, person))
    options = "--set", "features=greys", *BY_SUBJECT
    assert cli_json("train", tmp_path / "v", "-o", tmp_path / "r.h5", *options)["accuracy"] == 1
    recognizer = actionrec.load(tmp_path / "r.h5")
    assert recognizer.predict(clip("light", 9), keep=1).label == "light"
    options = actionrec.DetectOptions(keep=1)
    segments = actionrec.detect(recognizer, clip("dark", 9), options)
    assert [each.label for each in segments] == ["dark"]
