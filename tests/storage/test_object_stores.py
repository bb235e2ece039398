"""Footage and results behind a real S3 server, and in fsspec's own store in memory."""

import shutil
import threading
from pathlib import Path

import fsspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roadtell
from cards import blackvue, write_gpx
from footage import cut_off, encode
from roadtell.cli import main
from roadtell.storage import mirror
from roadtell.storage.paths import RemotePath, locate
from servers import PASSWORD, free_port, s3_server


@pytest.fixture
def bucket(script, monkeypatch, tmp_path):
    """The folder behind s3://fleet."""
    if not shutil.which("rclone"):
        pytest.skip("install rclone to test against an S3 server")
    pytest.importorskip("s3fs")
    (folder := tmp_path / "s3" / "fleet").mkdir(parents=True)
    with s3_server(folder.parent) as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        yield folder


@pytest.fixture
def memory(script):
    store = fsspec.filesystem("memory")
    yield store
    store.store.clear()


def names(folder):
    return {path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file()} - {Path(".lock")}


def test_a_card_in_a_bucket_gives_the_folder_that_it_gives_from_disk(bucket, script, capsys):
    script.road, script.dark, script.on_the_phone = [(range(40, 100), "cutting", 0.9)], (), range(30, 110)
    card = bucket / "cards" / "van::1 #é"
    blackvue(card, 0, 2.5), blackvue(card, 2, 2.5), blackvue(card, 0, 4, "NI"), blackvue(card, 0, 1, "NR")
    cut_off(encode(card / "old" / "road.mkv"))
    write_gpx(card / "drive.gpx", [12] * 6)
    options = ["--folders", "vehicle", "--export", "vtt"]
    assert main(["analyze", str(bucket / "cards"), "--out", "disk", *options]) == 1
    assert main(["analyze", "s3://fleet/cards/", "--out", "s3://fleet/out", *options]) == 1
    assert "Report: s3://fleet/out/report.html" in capsys.readouterr().out
    from_disk = Path("disk/events.csv").read_text().replace(str(bucket), "s3://fleet")
    assert (bucket / "out" / "events.csv").read_text() == from_disk and names(bucket / "out") == names("disk")
    results = roadtell.read_results(bucket / "out" / "events.json")
    assert [one.label for one in results.events if one.position and one.severity_alone] == ["cutting", "phone_in_hand"]
    assert results.videos[-1].message.startswith("s3://fleet/cards/van::1 #é/old/road.mkv: the file is cut off")

    script.measured.clear()
    later = Path(blackvue("later", 4, 2))
    fsspec.filesystem("s3").put_file(str(later), f"fleet/cards/{card.name}/{later.name}")
    roadtell.analyze("s3://fleet/cards", "s3://fleet/out")
    assert script.measured == ["s3://fleet/cards/van::1 #é/20260314_081504_NF.mp4"]
    Path("strict.toml").write_text("[road]\ncutting = 0.95")
    assert "cutting" not in {one.label for one in roadtell.rebuild("s3://fleet/out", thresholds="strict.toml").events}
    roadtell.analyze("s3://fleet/cards", "s3://fleet/out", traffic="left")
    assert len([*(bucket / "out" / "steps").glob("*.npz")]) == 5, "those that were replaced are gone"
    assert "cut" not in (bucket / "out" / "exports" / "20260314_081500_NF.vtt").read_text()


def test_what_cannot_be_reached_is_named_with_its_cause(bucket, monkeypatch, capsys):
    encode(bucket / "road.mp4")
    (missing,) = roadtell.analyze("s3://fleet/none.mp4").videos
    assert missing.message == "s3://fleet/none.mp4: no such object"
    assert main(["analyze", "s3://fleet/road.mp4", "--out", "s3://mistyped/out"]) == 2
    assert "s3://mistyped/out: cannot be used" in capsys.readouterr().err and not (bucket.parent / "mistyped").exists()
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    for name, value in (("AWS_SECRET_ACCESS_KEY", "wrong"), ("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")):
        monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        (video,) = roadtell.analyze("s3://fleet/road.mp4").videos
        assert video.status == "failed" and "internal" not in video.message and "no such" not in video.message


@pytest.mark.parametrize(
    "url",
    [
        f"ftp://me:{PASSWORD}@127.0.0.1/a.mp4",
        f"http://127.0.0.1/a.mp4?key={PASSWORD}",
        f"rtsp://me:{PASSWORD}@127.0.0.1",
    ],
)
def test_a_url_with_a_secret_is_refused_without_showing_it(script, capsys, url):
    for arguments in (["analyze", url, "--out", "out"], ["extract", url, "--out", "out"], ["rebuild", url]):
        assert main(arguments) == 2
        assert PASSWORD not in str(capsys.readouterr()) and not Path("out").exists()


def test_a_second_run_is_refused_and_a_dead_ones_lease_runs_out(memory, monkeypatch):
    monkeypatch.setattr(mirror, "_RENEW_S", 0.1)
    with mirror.mirrored("memory://out", []), pytest.raises(roadtell.UsageError, match="another run is writing"):
        roadtell.analyze(encode("a.mp4"), "memory://out")
    memory.pipe("out/.lease", b"left by a kill")
    assert roadtell.analyze("a.mp4", "memory://out").ok and not memory.exists("out/.lease")


def test_footage_beside_the_results_is_neither_fetched_nor_deleted(memory):
    memory.pipe({"out/card/a.mp4": b"footage", "out/notes.txt": b"mine", "out/steps/[an]*": b"1"})
    with mirror.mirrored("memory://out", ["steps"]) as copy:
        assert names(copy.path) == {Path("steps/[an]*")}
        (copy.path / "steps" / "[an]*").rename(copy.path / "steps" / "new")
    assert memory.find("out") == ["/out/card/a.mp4", "/out/notes.txt", "/out/steps/new"] and not copy.path.exists()


def test_results_that_cannot_be_sent_stay_on_disk(memory, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(type(memory), "put_file", lambda *_: threading.Lock().release())  # not even an OSError
    with pytest.raises(roadtell.RoadtellError, match="the results are in") as caught:
        roadtell.analyze(encode("a.mp4"), "memory://out")
    assert roadtell.read_results(Path(str(caught.value).rpartition(" in ")[2], "events.json")).events


@settings(max_examples=100, derandomize=True)
@given(
    st.lists(st.text("ab :#?%é.", min_size=1, max_size=4).filter(lambda one: one.strip(".")), min_size=1, max_size=4)
)
def test_a_url_keeps_its_spelling_through_what_is_done_to_paths(parts):
    url = "/".join(["s3://fleet", *parts])
    path = locate(url)
    assert (
        isinstance(path.parent, RemotePath) and str(path) == str(path.parent / path.name) == str(path.resolve()) == url
    )
    assert path.relative_to(locate("s3://fleet/")).as_posix() == "/".join(parts)
