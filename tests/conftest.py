import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real footage, which cannot be redistributed."""
    if not (folder := os.environ.get("ROADTELL_TEST_DATA")):
        pytest.skip("set ROADTELL_TEST_DATA to a folder of real footage")
    return Path(folder)


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("install Chromium to test the report in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Run analyses in an empty working folder, with a scripted monitor in place of the models."""
    from scripted_monitor import Script

    script = Script()
    monkeypatch.chdir(tmp_path)
    script.install(monkeypatch.setattr)
    return script
