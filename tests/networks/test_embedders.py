"""Real networks: a small one from the hub, and untrained tiny ones of other families."""

import subprocess
import sys

import numpy as np
import pytest

import actionrec
from actionrec.errors import ActionrecError
from actionrec.networks import embedders, hub
from actionrec.networks.pixels import sample_pictures
from tests.helpers import BY_SUBJECT, COMMAND, cli, cli_json

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TINY = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
SQUARE = {"size": {"height": 32, "width": 32}}
SMALL = {**TINY, "image_size": 32, "patch_size": 8}
WORDS = {**TINY, "max_position_embeddings": 8}
SWIN = {"image_size": 32, "embed_dim": 8, "depths": [1], "num_heads": [2], "window_size": 4}


def vit_class_token(model, pixels):
    return model.vit(pixels).last_hidden_state[:, 0]


def mean_of_tubes(model, pixels):
    return model.fc_norm(model.videomae(pixels[None]).last_hidden_state.mean(1)).expand(4, -1)


def xclip_tokens(model, pixels):
    return model.visual_projection(model.vision_model(pixels).pooler_output)


XCLIP = {"mit_hidden_size": 16, "mit_num_attention_heads": 2, "num_frames": 4, **SMALL}
FAMILIES = {
    "Dinov2Model": (SMALL, lambda model, pixels: model(pixels).last_hidden_state[:, 0]),
    "SwinModel": (SWIN, lambda model, pixels: model(pixels).last_hidden_state.mean(1)),
    "SiglipModel": (
        {"vision_config": SMALL, "text_config": WORDS},
        lambda model, pixels: model.vision_model(pixels).pooler_output,
    ),
    "ViTForImageClassification": (SMALL, vit_class_token),
    "VideoMAEForVideoClassification": ({**SMALL, "num_frames": 4}, mean_of_tubes),
    "XCLIPModel": (
        {"vision_config": XCLIP, "text_config": WORDS, "projection_dim": 16},
        xclip_tokens,
    ),
}


def saved(name, config, folder):
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**config)).eval()
    model.save_pretrained(folder)
    processor = transformers.ViTImageProcessor(image_mean=[0.2, 0.5, 0.7], **SQUARE)
    processor.save_pretrained(folder)
    return model, processor


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_is_pooled_as_its_own_code_pools_it(name, tmp_path):
    config, own_pooling = FAMILIES[name]
    model, processor = saved(name, config, tmp_path)
    images = sample_pictures(4, (32, 32))
    with torch.no_grad():
        expected = own_pooling(model, processor(list(images), return_tensors="pt")["pixel_values"])
        found = embedders._vision(4, tmp_path).forward(torch.from_numpy(images))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_model_with_no_pooling_or_with_code_of_its_own_is_refused(videos, tmp_path):
    saved("ViTMAEModel", SMALL, tmp_path / "mae")
    options = "embed-frames", videos, "-o", tmp_path / "a", "--set"
    assert "pool" in cli(*options, f"appearance.model={tmp_path / 'mae'}", status=1).stderr

    saved("Dinov2Model", SMALL, tmp_path / "own")
    (tmp_path / "own/code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    auto_map = '{"AutoConfig": "code.Config", "AutoModel": "code.Model"}'
    (tmp_path / "own/config.json").write_text(f'{{"model_type": "own", "auto_map": {auto_map}}}')
    assert (
        "cannot be used" in cli(*options, f"appearance.model={tmp_path / 'own'}", status=1).stderr
    )
    assert not (tmp_path / "ran").exists()


def test_a_command_that_converts_a_network_ends_with_no_list_of_leaks(videos, tmp_path):
    saved("Dinov2Model", SMALL, tmp_path / "model")
    options = "-o", tmp_path / "a", "-j", "1", "--set", f"appearance.model={tmp_path / 'model'}"
    command = [*COMMAND, "embed-frames", videos, *options]
    assert (
        "leaked" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )


def test_a_folder_that_has_changed_is_noticed(tmp_path):
    saved("Dinov2Model", SMALL, tmp_path)
    source = hub.pin(str(tmp_path))
    saved("Dinov2Model", SMALL, tmp_path)
    with pytest.raises(ActionrecError, match="no longer holds"):
        source.folder()


def test_a_real_network_keeps_its_outputs_and_then_needs_neither_hub_nor_pytorch(
    videos, tmp_path, monkeypatch
):
    name = "facebook/dinov2-small"
    small = "--set", f"appearance.model={name}", "--set", "appearance.frames=1"
    summary = cli_json(
        "train", videos, "-o", tmp_path / "r.h5", "--appearance", *small, *BY_SUBJECT
    )
    settings = actionrec.load(tmp_path / "r.h5").settings.appearance
    assert (summary["accuracy"], len(settings.revision)) == (1, 40)

    images = sample_pictures(2, (224, 224))[1:]
    processor = transformers.AutoImageProcessor.from_pretrained(name, do_resize=False)
    with torch.no_grad():
        pixels = processor(list(images), return_tensors="pt")["pixel_values"]
        expected = transformers.AutoModel.from_pretrained(name)(pixels).pooler_output
    found = torch.from_numpy(embedders.frame_embedder(settings).run(images))
    assert torch.cosine_similarity(found, expected).item() > 0.95

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    script = (
        "import sys, actionrec; r = actionrec.load(sys.argv[1]);"
        "print(r.predict(sys.argv[2]).label, 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "r.h5", videos / "down/p0_down.avi"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "down False\n"


def test_any_detector_loads_and_one_without_people_is_refused(tmp_path):
    from actionrec.networks import detector

    config = {**SMALL, "image_size": [32, 32], "num_detection_tokens": 3}
    model, _ = saved(
        "YolosForObjectDetection", config | {"id2label": {0: "cat", 1: "Person"}}, tmp_path
    )
    part = detector._part("person", (32, 32), tmp_path)
    pixels = transformers.AutoImageProcessor.from_pretrained(tmp_path)(
        part.example[0], return_tensors="pt"
    )
    with torch.no_grad():
        expected, found = (
            model(pixels["pixel_values"]),
            part.forward(torch.from_numpy(part.example)),
        )
    np.testing.assert_allclose(found[:, 0], expected.logits[0].softmax(-1)[:, 1], atol=1e-4)
    np.testing.assert_allclose(found[:, 1:], expected.pred_boxes[0], atol=1e-4)
    with pytest.raises(ValueError, match="no class 'dog'"):
        detector._part("dog", (32, 32), tmp_path)
