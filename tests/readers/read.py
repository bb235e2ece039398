"""Runs in .venv-readers: `read.py FUNCTION ARGUMENT...` prints, on its last line, what another project's reader saw."""

import json
import sys
from pathlib import Path


def datumaro_boxes(path, form):
    import datumaro

    dataset = datumaro.Dataset.import_from(path, form)
    labels = dataset.categories()[datumaro.AnnotationType.label]
    return [
        {
            "frame": int(item.attributes.get("frame", item.id)),
            "label": None if box.label is None else labels[box.label].name,
            "xyxy": [float(side) for side in box.points],
            "attributes": box.attributes,
        }
        for item in dataset
        for box in item.annotations
    ]


def datumaro_rewrite(path, folder):
    """In both of the ways that it writes CVAT's format."""
    import datumaro

    dataset = datumaro.Dataset.import_from(path, "cvat")
    dataset.export(f"{folder}/images", "cvat")
    # It cannot write tracks without the pictures' size, which it does not take from the file.
    sized = [item.wrap(media=datumaro.Image.from_file(item.media.path, size=(96, 160))) for item in dataset]
    dataset = datumaro.Dataset.from_iterable(sized, categories=dataset.categories())
    dataset.export(f"{folder}/tracks", "cvat", use_track=True)


def vcd(path):
    """After checking the file against the OpenLABEL schema."""
    from vcd import core

    label = core.OpenLABEL()
    label.load_from_file(path, validation=True)
    frames = range(label.get_frame_intervals().get_length())

    def elements(kind):
        uids = label.get_elements_uids(kind)
        return {
            uid: label.get_element(kind, uid) | {"frames": label.get_element_frame_intervals(kind, uid).get()}
            for uid in uids
        }

    found = {kind: elements(core.ElementType[kind]) for kind in ("object", "action", "relation", "context")}
    for uid, one in found["object"].items():
        boxes = {frame: label.get_object_data(uid, "box", frame) for frame in frames if one["frames"]}
        one["boxes"] = {frame: box["val"] for frame, box in boxes.items() if box}
    return found | {"frames": [label.get_frame(frame) for frame in frames], "metadata": label.get_metadata()}


def trackeval(truth, tracks, frame_count):
    import trackeval

    folder = Path(tracks).parent
    settings = {
        "GT_LOC_FORMAT": truth,
        "TRACKERS_FOLDER": str(folder.parent),
        "TRACKERS_TO_EVAL": [folder.name],
        "TRACKER_SUB_FOLDER": "",
        "SKIP_SPLIT_FOL": True,
        "SEQ_INFO": {Path(tracks).stem: int(frame_count)},
    }
    dataset = trackeval.datasets.MotChallenge2DBox(settings)
    boxes = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(folder.name, Path(tracks).stem), "pedestrian")
    return {name: float(value) for name, value in trackeval.metrics.CLEAR().eval_sequence(boxes).items()}


def webvtt(path):
    import webvtt

    return [[cue.start, cue.end, cue.raw_text] for cue in webvtt.read(path)]


print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
