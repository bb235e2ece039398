import os
import shutil
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest

# Each file goes to one worker, so the longest must start first.
LONGEST = ("test_cabin_first_run", "test_whole_pipeline", "test_training_on_features", "test_whole_frame_video")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (item.path.stem not in LONGEST, item.path.parent.name not in ("training", "workers")))


@pytest.fixture(scope="session", autouse=True)
def compile_in_this_process():
    """A process of its own would spend seconds on importing torch. The commands that tests start still have one."""

    def build(module, source, folder):
        import_module(module).build(source, folder)

    with patch("roadtell.runtime.cache._run_builder", build):
        yield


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


@pytest.fixture
def gpu(monkeypatch):
    """`cuda` works. With no GPU, it is torch on the CPU."""
    import torch

    def in_half(convolve):
        """As a GPU does it: half precision in and out, and sums in float32. A CPU's own is 30 times as slow."""

        def convolved(pictures, weight, bias=None, *others, **named):
            if not torch.is_autocast_enabled("cpu"):
                return convolve(pictures, weight, bias, *others, **named)
            with torch.autocast("cpu", enabled=False):
                return convolve(pictures.half().float(), weight.half().float(), bias, *others, **named).half()

        return convolved

    if not torch.cuda.is_available():
        for name in ("conv2d", "conv3d"):
            monkeypatch.setattr(torch.nn.functional, name, in_half(getattr(torch.nn.functional, name)))
        for module in ("runtime.gpu", "training.fit"):
            monkeypatch.setattr(f"roadtell.{module}.GPU", torch.device("cpu"))
        monkeypatch.setattr("roadtell.runtime.device._cuda_problem", lambda: None)
