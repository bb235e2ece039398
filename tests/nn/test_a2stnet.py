import copy

import numpy as np
import pytest
import torch

from roadtell.cabin.checkpoints import start_from, width_of
from roadtell.cabin.compile import compile_network
from roadtell.cabin.framing import Framing
from roadtell.cabin.networks import Scores, normalized
from roadtell.cabin.streams import Networks, WindowStream
from roadtell.errors import RoadtellError
from roadtell.nn import A2STNet
from roadtell.nn.a2stnet import shuffled
from roadtell.nn.a2stnet_flat import flat_logits
from roadtell.nn.a2stnet_folded import FoldedA2STNet
from roadtell.runtime.checkpoints import read_tensors
from roadtell.training.cost import multiply_adds


def lively(width=0.25, clips=None, **options):
    """With every norm and unit doing something, as after training."""
    torch.manual_seed(0)
    network = A2STNet(classes=5, width=width, dropout=0, **options)
    for norm in (module for module in network.modules() if isinstance(module, torch.nn.BatchNorm3d)):
        torch.nn.init.uniform_(norm.weight, 0.3, 1)
        torch.nn.init.normal_(norm.bias, 0, 0.3)
        norm.momentum = 1
    with torch.no_grad():
        for unit in network.units():
            unit.bn3.weight.mul_(0.3 if unit.stride == 1 else 1)
        network(torch.randn(8, 3, 16, 32, 32) if clips is None else clips)
    return network.eval()


@pytest.mark.parametrize(("width", "millions", "billions"), [(1, 0.98, 2.96), (2, 3.67, 8.1), (2.75, 6.82, 13.6)])
def test_its_size(width, millions, billions):
    with torch.device("meta"):
        network = A2STNet() if width == 2 else A2STNet(width=width)
        example = torch.zeros(1, *network.input_shape)
    assert example.shape == (1, 3, 64, 224, 224) and network(example).shape == (1, 34)
    assert round(sum(parameter.numel() for parameter in network.parameters()) / 1e6, 2) == millions
    assert multiply_adds(network, [example]) / 1e9 == pytest.approx(billions, abs=0.05)


def test_units_shuffle_and_attend_as_in_the_paper():
    assert shuffled(torch.arange(6)[None]).tolist() == [[0, 2, 4, 1, 3, 5]]
    with torch.device("meta"):
        units, plain = A2STNet().units(), A2STNet(attention=False).units()
    assert [unit.stride for unit in units] == [2, 1, 1, 1] + [2] + [1] * 7 + [2, 1, 1, 1]
    assert {unit.conv3.out_channels: unit.attention.conv.kernel_size[0] for unit in units} == dict.fromkeys(
        (432, 480, 960, 1920), 5
    )
    assert not any(unit.attention for unit in plain)


def test_infrared_is_three_equal_channels_and_wrong_input_is_named():
    network, clips = lively(), torch.randn(1, 1, 4, 20, 20)
    assert torch.equal(network(clips), network(clips.repeat(1, 3, 1, 1, 1)))
    with pytest.raises(ValueError, match="3 or 1"):
        network(torch.zeros(1, 8, 3, 20, 20))
    with pytest.raises(ValueError, match=r"multiple of 0\.25"):
        A2STNet(width=0.3)


@pytest.mark.parametrize("shape", [(3, 3, 8, 20, 27), (2, 1, 5, 33, 17), (4, 3, 1, 16, 16), (2, 3, 19, 16, 40)])
def test_the_form_that_trains_on_a_cpu_learns_the_same(shape):
    defined, clips = lively(attention=shape[1] == 3).double().train(), torch.randn(shape).double()
    flat = copy.deepcopy(defined)
    expected, found = defined(clips), flat_logits(flat, clips)
    (expected.square().sum() + found.square().sum()).backward()
    torch.testing.assert_close(found, expected)
    for theirs, ours in zip(defined.parameters(), flat.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(flat.layer3[3].bn3.running_var, defined.layer3[3].bn3.running_var)


@pytest.mark.parametrize("shape", [(8, 3, 20, 27), (5, 1, 33, 17), (1, 3, 16, 16)])
@torch.no_grad()
def test_the_folded_form_scores_the_same(shape):
    network, clip = lively(attention=shape[1] == 3), torch.randn(shape)
    torch.testing.assert_close(FoldedA2STNet(network)(clip), network(clip.transpose(0, 1)[None])[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("colour", "int8", "tolerance"), [(True, False, 1e-4), (False, True, 0.025)])
@torch.no_grad()
def test_a_compiled_stream_that_shares_work_scores_every_window_as_the_definition_does(
    tmp_path, colour, int8, tolerance
):
    framing, rng = Framing([36, 30], 1.0, colour, 32, 1.5), np.random.default_rng(0)
    frames = (rng.integers(256, size=(57, *framing.shape[1:])) * rng.random((57, 1, 1, 1))).astype(np.uint8)
    held = np.concatenate([frames[:1].repeat(31, 0), frames])
    windows = torch.from_numpy(np.stack([held[end : end + 32] for end in range(0, 57, 8)]))
    network = lively(clips=normalized(windows).transpose(1, 2))
    network.classifier[1].weight.mul_(3)
    compile_network(network, framing, FoldedA2STNet(network).limits(normalized(windows)) if int8 else None, tmp_path)
    networks = Networks.compiled(tmp_path, framing)
    stream, expected = WindowStream(networks), Scores(network)(windows).numpy()
    found = [stream.scores() for frame in frames if stream.add(frame)]
    assert networks.early is not None and np.ptp(expected, axis=0).max() > 3 * tolerance
    assert (b"FakeQuantize" in (tmp_path / "network.xml").read_bytes()) == int8
    np.testing.assert_allclose(found, expected, atol=tolerance)
    np.testing.assert_allclose(networks.score(windows[-1].numpy()), found[-1], atol=1e-5)


@torch.no_grad()
def test_the_drift_of_rounding_is_taken_off():
    network, clip = lively(), torch.randn(8, 3, 32, 32)
    exact, rounded = FoldedA2STNet(network), FoldedA2STNet(network)
    rounded.round_to_int8(limits := exact.limits([clip]))
    drifts, mended = rounded(clip) - exact(clip), FoldedA2STNet(network)
    mended.round_to_int8(limits, drifts.tolist())
    assert drifts.abs().max() > 1e-3 and (mended(clip) - exact(clip)).abs().max() < 1e-5


def public_checkpoint(path, network, **changes):
    weights = {f"module.{key}": value for key, value in network.state_dict().items()} | changes
    torch.save({"epoch": 60, "state_dict": {key: value for key, value in weights.items() if value is not None}}, path)
    return read_tensors(path)


@pytest.mark.parametrize("width", [0.5, 1])
@torch.no_grad()
def test_a_kinetics_checkpoint_gives_the_same_features_with_attention_added(tmp_path, width):
    public, clips = lively(width, attention=False), torch.randn(1, 3, 16, 32, 32)
    weights = public_checkpoint(tmp_path / "k.pth", public)
    assert {"conv1.1.running_var", "layer2.7.conv3.weight", "layer3.0.bn2.bias", "classifier.1.weight"} < set(weights)
    assert weights["layer1.0.conv1.weight"].shape[1] == {0.5: 4, 1: 24}[width]  # ungrouped only for 24 channels
    network = A2STNet(classes=3, width=width_of(weights, tmp_path)).eval()
    start_from(network, weights, tmp_path)
    network.classifier = public.classifier
    torch.testing.assert_close(network(clips), public(clips), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"module.layer2.3.bn1.bias": None}, "it lacks layer2.3.bn1.bias"),
        ({"module.features.0.weight": torch.zeros(1)}, "features.0.weight is not part of one"),
        ({"module.layer1.1.conv1.weight": torch.zeros(15, 30, 1, 1, 1)}, r"is \[15, 30, 1, 1, 1\] and not"),
        ({"module.conv1.1.bias": torch.full((6,), torch.nan)}, "not finite"),
        ({"module.conv1.0.weight": torch.zeros(64, 3, 7, 7)}, "first convolution"),
    ],
)
def test_a_checkpoint_that_does_not_fit_wholly_is_refused(tmp_path, changes, message):
    weights = public_checkpoint(tmp_path / "k.pth", A2STNet(width=0.25, attention=False), **changes)
    with pytest.raises(RoadtellError, match=f"k.pth: not a.*{message}"):
        start_from(A2STNet(width=width_of(weights, tmp_path / "k.pth")), weights, tmp_path / "k.pth")
