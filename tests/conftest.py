import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real footage, which cannot be redistributed."""
    if not (folder := os.environ.get("ROADTELL_TEST_DATA")):
        pytest.skip("set ROADTELL_TEST_DATA to a folder of real footage")
    return Path(folder)


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Run analyses in an empty working folder, with a scripted monitor in place of the models."""
    from scripted_monitor import Script

    script = Script()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("roadtell.analysis.batch.road_monitor", script)
    monkeypatch.setattr("roadtell.analysis.pipeline.road_monitor", script)
    monkeypatch.setattr("roadtell.analysis.cameras._sample", lambda reader: [])
    return script
