import time

import psutil

from footage import encode
from roadtell.video.decoder import Decoder
from roadtell.video.reader import VideoReader


def test_memory_stays_flat_and_pictures_are_shrunk_before_they_wait(tmp_path):
    """Kept as they are decoded, these would take 250 MB."""
    (path := tmp_path / "long.ts").write_bytes(20 * encode(tmp_path / "a.ts", 12, size=(1280, 720)).read_bytes())
    used_mb, process = [], psutil.Process()
    with VideoReader(path) as reader:
        for frame in reader.frames(max_pixels=160 * 90):
            assert frame.image.shape == (90, 160, 3)
            used_mb.append(process.memory_info().rss / 1e6)
    assert len(used_mb) == 240 and max(used_mb[60:]) - max(used_mb[:60]) < 40


def test_decoding_waits_for_a_slow_consumer(tmp_path, monkeypatch):
    packets, decode = [], Decoder._decode
    monkeypatch.setattr("roadtell.video.reader.cores", lambda: 2)
    with VideoReader(encode(tmp_path / "a.mp4", 120), queue_length=4) as reader:
        monkeypatch.setattr(Decoder, "_decode", lambda self, packet: packets.append(1) or decode(self, packet))
        next(frames := reader.frames())
        time.sleep(0.2)
        assert len(packets) < 16 and len(list(frames)) == 119
