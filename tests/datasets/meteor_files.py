"""Small folders in METEOR's layout. A scene is a list of pictures, each a list of `thing`s."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from footage import encode

CLIP = "REC_2020_10_11_04_17_37_F"
SIZE = "<width>200</width><height>100</height>"


def thing(name="Car", track=1, box=(20, 10, 60, 50), **attributes):
    return name, track, box, {"Cutting": "False", "RuleBreak": "false", "Behaviour": "fasle"} | attributes


def frame_xml(things):
    objects = ""
    for name, track, box, attributes in things:
        sides = "".join(
            f"<{side}>{at}</{side}>" for side, at in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        )
        pairs = attributes | ({} if track is None else {"track_id": track})
        listed = "".join(f"<attribute><name>{key}</name><value>{pairs[key]}</value></attribute>" for key in pairs)
        listed += "<attribute><GPSData>1 2</GPSData></attribute>"
        objects += f"<object><name>{name}</name><bndbox>{sides}</bndbox><attributes>{listed}</attributes></object>"
    return f"<annotation><size>{SIZE}</size>{objects}</annotation>"


def frame_members(scene, folder="Annotations"):
    return {f"{folder}/frame_{picture:06d}.xml": frame_xml(things) for picture, things in enumerate(scene)}


def video_members(scene):
    tracks = {}
    for picture, things in enumerate(scene):
        for name, track, box, attributes in things:
            listed = "".join(f'<attribute name="{key}">{value}</attribute>' for key, value in attributes.items())
            sides = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*box)
            tracks.setdefault((track, name), []).append(f'<box frame="{picture}" outside="0" {sides}>{listed}</box>')
    body = "".join(f'<track id="{key[0]}" label="{key[1]}">{"".join(boxes)}</track>' for key, boxes in tracks.items())
    task = f"<task><stop_frame>{len(scene) - 1}</stop_frame><original_size>{SIZE}</original_size></task>"
    return {
        "annotations.xml": f'<?xml version="1.0" encoding="utf-8"?><annotations><meta>{task}</meta>{body}</annotations>'
    }


def write_zip(path, members, method=ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@cache
def _video_bytes(pictures, suffix):
    with TemporaryDirectory() as folder:
        return encode(Path(folder, f"video{suffix}"), pictures, fps=10, size=(32, 32)).read_bytes()


def write_video(path, pictures=20):
    """Ten pictures a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_video_bytes(pictures, path.suffix.lower()))
    return path


def write_clip(root, frames=None, video=None, name=CLIP, pictures=20, suffix=".MP4"):
    write_video(root / "Raw Videos" / f"{name}{suffix}", pictures)
    for folder, members in (("Frame XML Annotations", frames), ("Video XML Annotations", video)):
        (root / folder / f"{name}.zip").unlink(missing_ok=True)
        if members is not None:
            write_zip(root / folder / f"{name}.zip", members)
    return root
