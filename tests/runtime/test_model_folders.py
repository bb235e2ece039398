import json
import shutil

import pytest

from roadtell.assets import SHIPPED_AGENTS
from roadtell.errors import RoadtellError, UsageError
from roadtell.road.behaviour.models import load_model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(SHIPPED_AGENTS, tmp_path / "mine")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2 is newer"),
        ({"format": "one"}, "not a roadtell model"),
        ({"thresholds": [0.5]}, "one threshold"),
        ({"thresholds": [0] * 7}, "one threshold"),
        ({"preprocessing": {"token_version": 99}}, "tokens are not"),
        ({"architecture": "other"}, "architecture"),
        ({"arguments": {"features": 10**9, "pair_features": 1, "labels": 7}}, "not the network"),
    ],
)
def test_a_wrong_configuration_is_refused_by_name(folder, change, message):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RoadtellError, match=f"mine.*{message}"):
        load_model(str(folder))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_cut_off_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(RoadtellError, match=name):
        load_model(str(folder))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UsageError, match="agents, rules or a model folder"):
        load_model("agnets")


def test_a_cache_that_cannot_be_written_says_what_to_set(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(RoadtellError, match="set ROADTELL_CACHE"):
        load_model()
