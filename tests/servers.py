"""Real servers for tests and benchmarks, each on a loopback port of its own."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PASSWORD = "hunter2-secret"
# Ray's own way to run several nodes on one machine, without the server that asks clouds' metadata addresses.
_RAY = """
import pathlib, sys, time, ray._private.node, ray.cluster_utils
ray._private.node.Node.start_api_server = lambda *_, **__: None
cluster = ray.cluster_utils.Cluster(enable_token_auth=False)
cluster.add_node(num_cpus=0, include_dashboard=False, temp_dir=sys.argv[1])
cluster.add_node(num_cpus=int(sys.argv[2]))
pathlib.Path(sys.argv[1], "address").write_text(cluster.address)
time.sleep(3600)
"""
RAY_ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "disabled",
}
# Plays a video to an address round and round, at its own speed.
_PUBLISH = """
import av, itertools, sys, time
with av.open(sys.argv[1]) as video, av.open(sys.argv[2], "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
    stream, began_s = out.add_stream_from_template(video.streams.video[0]), time.monotonic()
    for turn in itertools.count():
        video.seek(0)
        for packet in (one for one in video.demux(video=0) if one.dts is not None):
            shift = round(turn * video.duration / av.time_base / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
            time.sleep(max(began_s + packet.dts * packet.time_base - time.monotonic(), 0))
            out.mux(packet)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(is_so, seconds=20):
    deadline_s = time.monotonic() + seconds
    while not (found := is_so()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return found


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port=None, **options):
    """Killed at the end, with all that it started."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, **options)
    try:
        wait_until(lambda: port is None or is_listening(port), 60)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for one in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    one.kill()
        process.wait()


@contextmanager
def rtsp_camera(video, port, folder, **settings):
    """MediaMTX, with a video playing at /cam for the user `viewer`."""
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
    ]
    config = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"paths": {"all_others": None}}
    config |= {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": users} | settings
    (path := Path(folder, "mediamtx.yml")).write_text(json.dumps(config))
    with (
        running([shutil.which("mediamtx"), path], port, cwd=folder),
        running([sys.executable, "-c", _PUBLISH, video, f"rtsp://127.0.0.1:{port}/cam"]),
    ):
        yield f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/cam"


@contextmanager
def s3_server(folder):
    """rclone, with each subfolder as a bucket. Yields the environment that leads fsspec to it and nowhere else.

    It lists each folder once, so later files have to come through it. Told not to keep listings, it can deadlock.
    """
    port = free_port()
    command = ["rclone", "serve", "s3", folder, "--addr", f"127.0.0.1:{port}", "--auth-key", f"tester,{PASSWORD}"]
    with running([*command, "--config", os.devnull], port):
        yield {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@contextmanager
def ray_cluster(folder, cores):
    """A head that does no work, and a node of its own with the cores. Yields the address and their parent process."""
    address, environment = Path(folder, "address"), os.environ | RAY_ON_LOOPBACK | {"RAY_TMPDIR": folder}
    Path(folder, "ray").mkdir()  # Ray notes its address there, and does not make it
    with running([sys.executable, "-c", _RAY, folder, str(cores)], env=environment) as parent:
        wait_until(lambda: parent.poll() is not None or (address.exists() and address.read_text()), 60)
        yield address.read_text(), parent
