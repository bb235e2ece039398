"""A first run, against a model hub of our own that can fail."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import load_file, save

from roadtell.errors import RoadtellError
from roadtell.runtime.cache import built_once
from servers import free_port

WEIGHTS = {
    name: np.random.default_rng(len(name)).random((300, 500), np.float32) for name in ("ear.a", "eye.bb", "eye.ccc")
}
FILE = save(WEIGHTS)
FETCH = """
import sys
from roadtell import RoadtellError
from roadtell.runtime import download
try:
    model = download.Published("some/model", "a" * 40, "")
    print(model.weights_file(model.name, "eye.") if sys.argv[1] == "part" else download.model_folder(model.name))
except RoadtellError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.begin(200, len(FILE))

    def do_GET(self):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = FILE[first : last + 1]
        self.begin(206, len(body))
        if first:  # anything else asks for the header
            self.server.sent.append(len(body := body[: self.server.cut_at]))
        with suppress(ConnectionError):
            self.wfile.write(body)

    def begin(self, status, length):
        self.send_response(status)
        for name, value in {"Content-Length": length, "ETag": '"abc"', "X-Repo-Commit": "a" * 40}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sent, server.cut_at = [], None
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def fetch(home, port, what="part"):
    environment = {
        "HOME": str(home),
        "HF_ENDPOINT": f"http://localhost:{port}",
        "HF_HUB_ETAG_TIMEOUT": "1500000000",  # "never", as some set it
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    return subprocess.run([sys.executable, "-c", FETCH, what], env=environment, capture_output=True, text=True)


def is_the_eye(done):
    found = load_file(done.stdout.strip())
    return sorted(found) == ["eye.bb", "eye.ccc"] and all((found[name] == WEIGHTS[name]).all() for name in found)


def test_a_cut_off_download_says_so_and_carries_on_with_no_byte_twice(hub, tmp_path):
    hub.cut_at = 700_001
    done = fetch(tmp_path, hub.server_port)
    assert done.returncode == 1 and "run this again" in done.stderr and "Traceback" not in done.stderr
    assert is_the_eye(fetch(tmp_path, hub.server_port)) and sum(hub.sent) == 2 * WEIGHTS["eye.bb"].nbytes
    assert is_the_eye(fetch(tmp_path, free_port())), "once it is there, no network is needed"


def test_two_first_runs_at_once_download_once(hub, tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(fetch, tmp_path, hub.server_port) for _ in range(2)]
    assert all(is_the_eye(run.result()) for run in runs) and len(hub.sent) == 1


@pytest.mark.parametrize("what", ["part", "folder"])
def test_no_network_on_a_first_run_says_what_to_do(tmp_path, what):
    done = fetch(tmp_path, free_port(), what)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "some/model" in done.stderr and "download it elsewhere and give its folder" in done.stderr


def test_the_command_passes_that_on_from_the_process_that_compiles(tmp_path):
    environment = {"HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "roadtell", "demo"]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "error: facebook/detr-resnet-50: not a folder, and it could not be downloaded" in done.stderr
    assert "give its folder" in done.stderr


def test_a_home_that_cannot_be_written_names_the_way_out(hub, tmp_path, monkeypatch):
    (home := tmp_path / "home").touch()  # permissions would not stop root
    assert "set ROADTELL_CACHE to a folder" in fetch(home, hub.server_port).stderr
    monkeypatch.setenv("ROADTELL_CACHE", str(home / "cache"))
    with pytest.raises(RoadtellError, match="set ROADTELL_CACHE to a folder"):
        built_once("entry", "no.builder", "")
