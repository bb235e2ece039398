"""Files written by earlier versions. They are never regenerated: a change that fails here needs a migration."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

import roadtell

FORMAT_1 = Path(__file__).parent / "stored" / "format_1"


@pytest.mark.parametrize(("model", "mean_ap", "roc_auc"), [("colar", 0.453, 0.777), ("hybrid", 0.749, 0.884)])
def test_stored_models_score_stored_features_as_they_did(model, mean_ap, roc_auc):
    result = roadtell.evaluate(FORMAT_1 / model, FORMAT_1 / "features")
    assert (result["mean_ap"], result["labels"]["cutting"]["roc_auc"]) == (mean_ap, roc_auc)
    assert roadtell.load_model(FORMAT_1 / model).backbone.preprocessing.size == [256, 128]


def test_results_from_before_explanations_open_whole():
    events = roadtell.read_results(FORMAT_1 / "events.json").events
    stored = json.loads((FORMAT_1 / "events.json").read_text())["events"]
    assert json.loads(json.dumps(list(map(asdict, events)))) == [event | {"influences": []} for event in stored]
