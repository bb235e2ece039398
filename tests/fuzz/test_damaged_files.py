"""Every parser, on damaged copies of a sound file, gives either a sound result or one line that names the file."""

import json
import math
import shutil
from datetime import datetime
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
from mutations import mutants

import roadtell
from datasets.cvat_server import box, changing_lane, export, track, zipped
from datasets.meteor_files import frame_members, thing, video_members, write_clip, write_video, write_zip
from gps.gps_logs import VIDEO, camera_prefix, card_rows, gga, gpx, rmc, write
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.trips.crew import Crew
from roadtell.assets import SHIPPED_AGENTS
from roadtell.cabin.activities import read_activities
from roadtell.cabin.networks import load_cabin_network
from roadtell.datasets.cabin.sources import read_clips
from roadtell.datasets.feature_folder import read_feature_folder, read_index
from roadtell.datasets.labelled import PARTS, label_choice
from roadtell.datasets.names import VideoIndex, unique_names
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError
from roadtell.events.results import VideoResult
from roadtell.events.thresholds import Thresholds, as_toml, read_thresholds
from roadtell.events.verdicts import read_verdicts, write_verdicts
from roadtell.gps.finder import GpsFinder
from roadtell.gps.route import distance_m
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.models import read_agents_config
from roadtell.road.whole_frame.heads import load_head
from roadtell.runtime.model_folder import read_config
from roadtell.runtime.weights import load_network
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.world import load_world, save_world
from roadtell.video.names import channel, start_time, stream_key, vehicle_key

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STORED = Path(__file__).parents[1] / "stored" / "format_1"


@pytest.fixture(autouse=True)
def same_zips_every_day(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")


def fuzz(path, check, count, sample=None, save=Path.write_bytes, named=None):
    sample = path.read_bytes() if sample is None else sample.encode()
    save(path, sample)
    check()
    for content in mutants(sample, count):
        save(path, content)
        try:
            try:
                check()
            except RoadtellError as error:
                assert str(named or path.parent) in str(error) and "\n" not in str(error) and len(str(error)) < 1000
        except Exception as error:
            error.add_note(f"{path.name} held {content[:3000]!r}")
            raise


def is_name(text):
    return isinstance(text, str) and text.strip() and text.encode()


def are_labels(labels):
    return labels and all(map(is_name, labels)) and len(set(labels)) == len(labels)


def is_truth(values):
    return ((values == 0) | (values == 1) | np.isnan(values)).all()


@pytest.mark.parametrize(
    "sample",
    ["RO/2026_0314_081500_0042F.MP4", "NO20260314-081500-000042F.MP4", "van 1/2026-03-14 at 08.15.00-rear.mov"],
)
def test_file_names(sample):
    for name in (content.decode(errors="surrogateescape") for content in mutants(sample.encode(), 100)):
        assert (started := start_time(name)) is None or 1900 <= started.year < 2100
        assert channel(name) in ("road", "cabin", "other", None)
        assert vehicle_key(PurePosixPath(name)) and stream_key(PurePosixPath(name))
        assert name in VideoIndex([name, sample]).find(name)
        own, other = unique_names([name, name])
        assert own != other and not {*own} & {"/", "\\", "\0"} and len(own.encode()) < 240


RECORDING = "NO20260314-081500-000042F.MP4"
SECONDS = range(8)
LOGS = {
    "own gpx": (f"{VIDEO}.gpx", VIDEO, gpx(SECONDS)),
    "shared gpx": ("day.gpx", VIDEO, gpx(range(3600, 3608), zone="+01:00", extra="")),
    "rmc": (f"{VIDEO}.nmea", VIDEO, "".join(f"{camera_prefix(at)}{rmc(at)[:-5]}\n" for at in SECONDS)),
    "gga": (f"{VIDEO}.nmea", VIDEO, "".join(f"{gga(at)[:-5]}\n$GPVTG,0,T,,M,30,N\n" for at in SECONDS)),
    "70mai": ("GPSData000001.txt", RECORDING, card_rows(SECONDS, RECORDING)),
}


@pytest.mark.parametrize("kind", LOGS)
def test_gps_logs_from_the_file_to_the_videos_fixes(tmp_path, monkeypatch, kind):
    name, video, sample = LOGS[kind]
    monkeypatch.setenv("PATH", "")  # no ExifTool
    write(tmp_path, {video: ""})
    found = []

    def check():
        fixes, notes = GpsFinder().fixes(tmp_path / video, tmp_path, start_time(video), 8.0)
        found.append(fixes)
        assert all(note.startswith(name) and "\n" not in note for note in notes)
        if fixes:
            assert (np.diff(fixes.times_s) > 0).all() and (np.abs(fixes.times_s - 4) < 8).all()
            assert (np.abs(fixes.latitudes) <= 90).all() and (np.abs(fixes.longitudes) <= 180).all()
            assert not ((fixes.speeds_mps < 0) | (fixes.speeds_mps > 100)).any()
            assert 0 <= distance_m(fixes.times_s, fixes.latitudes, fixes.longitudes, fixes.speeds_mps) < 1500

    fuzz(tmp_path / name, check, 20, sample)
    assert found[0]


def check_labelled(folder):
    found = read_labelled(folder)
    assert are_labels(found.labels)
    for video in found.videos:
        annotation = video.annotation()
        truth = annotation.truth(np.arange(20), np.arange(20), 0.1)
        assert truth.shape == (20, len(found.labels)) and is_truth(truth) and video.part in PARTS
        if rows := annotation.vehicles:
            assert (rows.ids >= 0).all() and (np.diff(rows.pictures) >= 0).all() and is_truth(rows.labels)
            assert len({*zip(rows.pictures, rows.ids, strict=True)}) == len(rows.ids)
            assert (rows.pictures < len(rows.known)).all()
            assert ((rows.xyxy >= 0) & (rows.xyxy <= 1)).all() and (rows.xyxy[:, 2:] >= rows.xyxy[:, :2]).all()


CVAT = export(
    changing_lane(2, 4),
    track("bus", box(0, values={"Lane Change": "false"}), box(9, 80), box(12, outside=1)),
    frames=(0, 19),
    size=(32, 32),
).replace('"24.00"', '"4.00"')


@pytest.mark.parametrize("name", ["a.xml", "a.zip"])
def test_cvat_files(tmp_path, name):
    write_video(tmp_path / "a.mp4")
    path = zipped(tmp_path / name, CVAT)
    fuzz(path, lambda: check_labelled(path), *((60, CVAT) if name == "a.xml" else (20,)))


@pytest.mark.parametrize("members", [frame_members, video_members])
def test_meteor_documents(tmp_path, members):
    sound = members([[thing(Cutting="True"), thing("EgoVehicle", None), thing("Bus", 2)]] * 2)
    write_clip(tmp_path, *((sound, None) if members is frame_members else (None, sound)), pictures=2)
    (path,), (name, text) = tmp_path.glob("*/*.zip"), min(sound.items())
    fuzz(path, lambda: check_labelled(tmp_path), 30, text, lambda path, text: write_zip(path, sound | {name: text}))


@pytest.mark.parametrize(
    "sample",
    [
        "frame,id,x1,y1,x2,y2,score,class\n1,1,10,20,60,70,0.9,car\n1,2,5.5,6,50,60,0,bus\n4,1,12,20,62,70,0.8,car\n",
        "1,1,10,20,50,50,0.9,-1,-1,3\n1,2,5.5,6,50,60,1,-1,-1,3\n4,1,12,20,50,50,0.8,-1,-1,3\n",
    ],
    ids=["headed", "plain"],
)
def test_mot_files(tmp_path, sample):
    def check():
        tracks = GivenTracks(tmp_path / "t.csv")
        for boxes in map(tracks.at, range(5)):
            assert np.isfinite(boxes.xyxy).all() and (boxes.xyxy[:, 2:] > boxes.xyxy[:, :2]).all()
            assert ((boxes.confidence > 0) & (boxes.confidence <= 1)).all() and len({*boxes.ids}) == len(boxes)
        tracks.doubts(5, 100, 100)

    fuzz(tmp_path / "t.csv", check, 40, sample)


INTERVALS = "video,label,start_s,end_s,driver\na.mp4,phone,0.5,1.5,D1\na,eating,0:01,0:02,D1\nb.mp4,ignore,0,1,D2\n"
CHUNK = "1,vp1/a.ids_1,1,{},{},eating,0\n"
DMD = {
    "streams": {f"{one}_camera": {"stream_properties": {"sync": {"frame_shift": 2}}} for one in ("body", "hands")},
    "actions": {"0": {"type": "driver_actions/radio", "frame_intervals": [{"frame_start": 5, "frame_end": 9}]}},
}
CABIN_LABELS = {
    "labels.csv": INTERVALS,
    "midlevel.chunks_90.split_0.train.csv": "participant_id,file_id,annotation_id,frame_start,frame_end,activity,"
    f"chunk_id\n{CHUNK.format(10, 100)}{CHUNK.format(100, 190)}",
    "driver_imgs_list.csv": "subject,classname,img\np002,c0,img_1.jpg\np012,c1,img_2.jpg\n",
    "gA_1_s1_x_rgb_ann_distraction.json": json.dumps({"openlabel": DMD}),
    "split.json": json.dumps({"train": ["c0/img_1.jpg"], "val": [], "test": ["c1/img_2.jpg"]}),
    "a.xml": CVAT.replace('"bus"', '"driver"'),
}


def test_interval_tables(tmp_path):
    write_video(tmp_path / "a.mp4"), write_video(tmp_path / "b.mp4")
    fuzz(tmp_path / "labels.csv", lambda: check_labelled(tmp_path / "labels.csv"), 40, INTERVALS)


@pytest.mark.parametrize("name", CABIN_LABELS)
def test_cabin_label_files(tmp_path, name):
    write(tmp_path, {"c0/img_1.jpg": "", "c1/img_2.jpg": "", "gA_1_s1_x_rgb_body.mp4": ""})
    write_video(tmp_path / "a.mp4"), write_video(tmp_path / "b.mp4")

    def check():
        found = read_clips(tmp_path if name == "split.json" else tmp_path / name)
        assert are_labels(found.labels)
        for clip in found.clips:
            assert 0 <= clip.start < clip.stop and clip.start < 2**31 and clip.part in PARTS
            assert clip.stop < 2**31 or clip.stop == math.inf
            clip.path.exists()

    fuzz(tmp_path / name, check, 20, CABIN_LABELS[name])


@pytest.mark.parametrize("name", ["agents", "colar", "hybrid", "a2stnet", "cabin_probe"])
def test_model_configurations(tmp_path, name):
    folder = shutil.copytree(SHIPPED_AGENTS if name == "agents" else STORED / name, tmp_path / "model")
    sound = json.loads((folder / "config.json").read_text())
    sound["training"] = {key: value for key, value in sound["training"].items() if key == "normal_labels"}
    networks = {"colar": load_head, "hybrid": load_head, "a2stnet": load_cabin_network}

    def check():
        config = read_config(folder)
        assert are_labels(config.labels) and 0 < config.step_s < 1e4
        assert all(type(value) in (int, float) and 0 < value <= 1 for value in config.thresholds)
        if config.architecture == "agents":  # whose `load_model` compiles
            read_agents_config(folder)
        else:
            model = roadtell.load_model(folder)
            if name in ("colar", "hybrid"):
                made = model.backbone.preprocessing
                assert {*map(type, made.size + made.grid)} == {int} and len(made.mean) == len(made.deviation) == 3
                assert all(map(math.isfinite, made.mean + made.deviation)) and min(made.deviation) > 0
        if config.architecture == name != "cabin_probe" and config.arguments != sound["arguments"]:
            networks.get(name, lambda folder: load_network(folder, Agents))(folder)

    fuzz(folder / "config.json", check, 25, json.dumps(sound))


@pytest.mark.parametrize("name", ["features.json", "steps/a.npz", "features/a.npy"])
def test_feature_folders(tmp_path, name):
    folder = shutil.copytree(STORED / "features", tmp_path / "features")

    def check():
        found = read_feature_folder(folder)
        assert are_labels(found.labels) and 0 < found.step_s < 1e4 and found.problems.total() < math.inf
        source = read_index(folder).source
        Path(source["path"]), label_choice(**source["choice"])
        for video in found.videos:
            assert video.part in PARTS and video.truth.shape[1:] == (len(found.labels),) and is_truth(video.truth)
            assert video.rows(slice(None)).shape == (len(video.truth), found.width)

    fuzz(folder / name, check, 30, named=folder)


def test_simulated_drives(tmp_path):
    save_world(simulate_drive(0, 1), tmp_path / "a.npz")
    sound = load_world(tmp_path / "a.npz")
    fuzz(tmp_path / "a.npz", lambda: np.testing.assert_equal(vars(load_world(tmp_path / "a.npz")), vars(sound)), 40)


def test_thresholds_files(tmp_path):
    path, again = tmp_path / "t.toml", tmp_path / "again.toml"

    def check():
        again.write_text(as_toml(thresholds := read_thresholds(path), {}), encoding="utf-8")
        assert read_thresholds(again) == thresholds

    template = as_toml(Thresholds(), {"road": {"cutting": 0.5, "my label": math.inf}}).partition("\n")[2]
    fuzz(path, check, 50, template.replace("# ", ""))


def test_activities_files(tmp_path):
    def check():
        for look in read_activities(tmp_path / "a.toml").own:
            assert is_name(look.label) and all(map(is_name, [*look.like, *look.unlike]))
            assert math.isfinite(look.lead * look.gain * look.threshold) and look.is_object in (True, False)

    keys = "lead = 2", "gain = 1.5", "neutral = [-1, 2]", "serves_below = 4", "threshold = 0.8", "eyes_off_road = true"
    fuzz(tmp_path / "a.toml", check, 40, "\n".join(["[[activity]]", 'label = "map"', 'like = ["a map"]', *keys]))


def test_drivers_tables(tmp_path):
    video = VideoResult(path="/van1/a.mp4", camera="road", status="ok", started="2026-03-14T08:15:00")

    def check():
        named = Crew.of(None, None, None, tmp_path / "t.csv").named(video, Path(video.path))
        assert all(
            name is None or (is_name(name) and len(name.splitlines()) == 1) for name in (named.driver, named.vehicle)
        )

    rows = "van1,V1,,,", ",V1,D1,14/03/2026 08:00,2026-03-14T09:00+01:00", ",V1,D2,1 March 2026,2026-12-31"
    fuzz(tmp_path / "t.csv", check, 75, "\n".join(["folder,vehicle,driver,from,to", *rows]))


def test_verdict_files(tmp_path):
    path = Path(shutil.copy(STORED / "results" / "verdicts.json", tmp_path))

    def check():
        verdicts = read_verdicts(path)[0]
        for one in verdicts:
            assert one.start_s <= one.end_s and one.camera in ("road", "cabin") and is_name(one.label)
            assert datetime.fromisoformat(one.decided) and (one.agent is None or isinstance(one.agent.kind, str))
        write_verdicts(tmp_path / "again.json", verdicts)
        assert read_verdicts(tmp_path / "again.json")[0] == verdicts

    fuzz(path, check, 75)
