import re

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from roadtell.errors import RoadtellError
from roadtell.nn import I3D
from roadtell.nn.i3d_flat import FlatI3D
from roadtell.road.whole_frame.checkpoints import inflate_resnet, read_kinetics


def trained(**arguments):
    torch.manual_seed(0)
    network = I3D(**arguments).eval()
    for name, value in network.state_dict().items():
        if value.ndim == 1:
            value.uniform_(0.5, 1.5) if name.endswith(("weight", "var")) else value.normal_(0, 0.1)
    return network.requires_grad_(False)


def as_mmaction(key):
    """The layout of MMAction2's modules, written out apart from the product's patterns."""
    *path, layer, weight = key.split(".")
    if layer == "fc":
        return f"cls_head.fc_cls.{weight}"
    if path[-1:] == ["non_local"]:
        names = {
            "theta": "theta.conv",
            "phi": "phi.0.conv",
            "g": "g.0.conv",
            "out": "conv_out.conv",
            "bn": "conv_out.bn",
        }
        path, layer = [*path[:-1], "non_local_block"], names[layer]
    elif path[-1:] == ["downsample"]:
        layer = ["conv", "bn"][int(layer)]
    else:
        layer = f"conv{layer[-1]}.{layer[:-1]}"
    return ".".join(["backbone", *path, layer, weight])


@pytest.fixture(scope="module")
def clip():
    return torch.randn(2, 3, 8, 64, 96, generator=torch.Generator().manual_seed(1))


@pytest.fixture(scope="module")
def facebook():
    return trained(classes=400)


@pytest.mark.parametrize("family", ["facebook", "mmaction", "whole_step"])
@pytest.mark.parametrize("frames", [8, 16])
def test_the_flat_form_equals_the_3d_network(family, frames):
    network, clips = trained(family=family, non_local=True), torch.randn(2, 3, frames, 64, 64)
    expected = network.feature_map(clips).mean(2)
    torch.testing.assert_close(FlatI3D(network)(clips.unbind(2)), expected, atol=1e-4 * expected.max(), rtol=0)


def test_too_few_frames_names_the_minimum(facebook):
    with pytest.raises(ValueError, match="at least 8 frames"):
        facebook(torch.zeros(1, 3, 4, 64, 64))


@pytest.mark.parametrize("prefix", ["", "module."])
def test_a_facebook_checkpoint_gives_its_own_features(tmp_path, facebook, clip, prefix):
    torch.save({prefix + k: v for k, v in facebook.state_dict().items() if "batches" not in k}, tmp_path / "a.pth")
    network, arguments = read_kinetics(tmp_path / "a.pth")
    assert arguments == {"family": "facebook", "non_local": False}
    assert torch.equal(facebook.fc(network(clip)), facebook(clip))


@pytest.mark.parametrize("non_local", [False, True])
def test_an_mmaction_checkpoint_gives_its_own_features(tmp_path, clip, non_local):
    original = trained(classes=400, family="mmaction", non_local=non_local)
    weights = {as_mmaction(key): value for key, value in original.state_dict().items()}
    torch.save({"meta": {"epoch": 100}, "state_dict": weights}, tmp_path / "a.pth")
    network, arguments = read_kinetics(tmp_path / "a.pth")
    assert arguments == {"family": "mmaction", "non_local": non_local}
    assert torch.equal(original.fc(network(clip)), original(clip))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("layer3.2.bn1.running_var"), "lacks layer3.2.bn1.running_var"),
        (lambda weights: weights.update(extra=torch.zeros(1)), "extra is not part"),
        (lambda weights: weights.update({"conv1.weight": torch.zeros(64, 3, 7, 7)}), "conv1.weight is [64, 3, 7, 7]"),
        (lambda weights: weights.update({"bn1.bias": torch.full((64,), torch.nan)}), "bn1.bias is not finite"),
        (lambda weights: weights.update(note="text"), "not a table of named weights"),
        (lambda weights: weights.update(pattern=re.compile("a")), "not a checkpoint of plain tensors"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path, facebook, change, message):
    weights = dict(facebook.state_dict())
    change(weights)
    torch.save(weights, tmp_path / "a.pth")
    with pytest.raises(RoadtellError, match=f"a.pth: .*{re.escape(message)}"):
        read_kinetics(tmp_path / "a.pth")


@pytest.mark.parametrize("name", ["a.pth", "a.pkl", "a.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"PK\x03\x04 cut off"])
def test_a_file_that_is_no_checkpoint_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RoadtellError, match=name):
        read_kinetics(tmp_path / name)


def test_the_inflated_stem_sees_a_still_picture_as_the_image_network_does_and_motion_otherwise(
    tmp_path, facebook, clip
):
    image_weights = {k: (v[:, :, 0] if v.ndim == 5 else v).contiguous() for k, v in facebook.state_dict().items()}
    save_file(image_weights, tmp_path / "resnet.safetensors")
    network = inflate_resnet(tmp_path / "resnet.safetensors", {"family": "whole_step", "stages": 3})
    expected = functional.conv2d(clip[:, :, 0], image_weights["conv1.weight"], stride=2, padding=3)
    torch.testing.assert_close(network.conv1(clip[:, :, :1].expand_as(clip))[:, :, 0], expected, atol=1e-5, rtol=0)
    assert not torch.allclose(network(clip), network(clip.flip(2)))
    torch.testing.assert_close(FlatI3D(network)(clip.unbind(2)), network.feature_map(clip)[:, :, 0], atol=1e-4, rtol=0)
