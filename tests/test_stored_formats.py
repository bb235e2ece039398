"""Files written by earlier versions. They are never regenerated: a change that fails here needs a migration."""

import json
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import roadtell
from roadtell.cabin.encoder import fitted
from roadtell.cabin.networks import load_cabin_network, normalized
from roadtell.nn.a2stnet_folded import FoldedA2STNet

FORMAT_1 = Path(__file__).parent / "stored" / "format_1"


@pytest.mark.parametrize(("model", "mean_ap", "roc_auc"), [("colar", 0.453, 0.777), ("hybrid", 0.749, 0.884)])
def test_stored_models_score_stored_features_as_they_did(model, mean_ap, roc_auc):
    result = roadtell.evaluate(FORMAT_1 / model, FORMAT_1 / "features")
    assert (result["mean_ap"], result["labels"]["cutting"]["roc_auc"]) == (mean_ap, roc_auc)
    assert roadtell.load_model(FORMAT_1 / model).backbone.preprocessing.size == [256, 128]


def test_results_from_before_explanations_open_whole():
    events = roadtell.read_results(FORMAT_1 / "events.json").events
    stored = json.loads((FORMAT_1 / "events.json").read_text())["events"]
    later = {
        "influences": [],
        **dict.fromkeys(["meaning", "driver", "severity_alone", "severity_reason", "id", "time", "position"]),
    }
    assert json.loads(json.dumps(list(map(asdict, events)))) == [event | later for event in stored]


@torch.no_grad()
def test_a_stored_cabin_model_scores_as_it_did_in_float32_and_int8():
    model = roadtell.load_model(FORMAT_1 / "a2stnet")
    assert (model.framing.shape, model.normal_labels) == ((4, 24, 32, 3), {"reversed"})
    window = torch.full(model.framing.shape, 60, dtype=torch.uint8)
    for frame, top in enumerate((16, 12, 7, 3)):
        window[frame, top : top + 5, 14:19] = torch.tensor([240, 200, 170])
    folded = FoldedA2STNet(load_cabin_network(model.folder))
    assert folded(normalized(window)).tolist() == pytest.approx([1.5274, -1.5765], abs=1e-3)
    folded.round_to_int8(model.int8_limits)
    assert folded(normalized(window)).tolist() == pytest.approx([1.5274, -1.5765], abs=0.03)


def test_a_stored_probe_scores_as_it_did():
    """The features are INT8, which rounds differently on each kind of CPU."""
    model = roadtell.load_model(FORMAT_1 / "cabin_probe")
    for seed, expected in enumerate([(0.56, 0.01, 0.43), (0.65, 0.01, 0.34)]):
        picture = cv2.resize(np.random.default_rng(seed).integers(0, 160, (6, 8, 3), np.uint8), (320, 240))
        assert model.scorer()(model.encoder(fitted(picture))) == pytest.approx(expected, abs=0.035)
