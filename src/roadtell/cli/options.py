"""Options that several commands share. The library checks their values, so Python callers get the same messages."""

import argparse
from collections.abc import Callable
from typing import Any

DATA_HELP = (
    "METEOR, CVAT's files, a CSV of video,label,start_s,end_s, a folder of features, or one from `roadtell simulate`"
)
CABIN_DATA_HELP = "for the cabin, Drive&Act, DMD, State Farm, a folder for each class, CVAT's files or such a CSV"
BACKBONE_HELP = "inflated, dinov2, xclip, a Kinetics I3D checkpoint, or a model folder to take the backbone of"

_SHARED: dict[str, dict[str, Any]] = {
    "--activity": {
        "dest": "activities",
        "action": "append",
        "metavar": "WORDS",
        "help": "one more thing for siglip to look for: yawning, 'map=reading a paper map', or a TOML file; repeatable",
    },
    "--blur": {"action": "store_true", "help": "hide people and plates in every picture of the folder, from now on"},
    "--detector": {"metavar": "MODEL", "help": "name or folder of a Transformers object detector, in place of DETR"},
    "--device": {"metavar": "auto|cpu|cuda", "help": "where the models run; auto is a GPU if one works"},
    "--driver": {"metavar": "NAME", "help": "who drove"},
    "--tracks": {"metavar": "FILE", "help": "your own boxes for one video, as MOT CSV, in place of the tracker's"},
    "--traffic": {"metavar": "auto|right|left", "help": "the side that traffic keeps to; auto infers it"},
    "--vehicle": {"metavar": "NAME", "help": "the vehicle that the cameras are in"},
    "--view": {"help": "which camera of Drive&Act or DMD, such as inner_mirror or ir_body"},
}


def number(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value


TRAINING: dict[str, tuple[Callable[[str], Any], str]] = {
    "epochs": (int, "the most passes over the data"),
    "batch_size": (int, "windows in a batch"),
    "learning_rate": (float, "at its highest"),
    "patience": (int, "epochs without a better validation result before stopping; 0 never stops early"),
    "seed": (int, "for the weights, the order and the dropout"),
    "window": (int, "steps that a score looks back over"),
    "width": (number, "of the model's layers; for a2stnet a factor, such as 0.5 or 2"),
    "encoder_layers": (int, "for oadtr and hybrid"),
    "decoder_layers": (int, "for oadtr and hybrid"),
    "hidden_width": (int, "of the encoder's feed-forward layers, for oadtr and hybrid"),
    "dropout": (float, "for oadtr and hybrid"),
    "similar_weight": (float, "of the contrastive loss, which is off by default, for oadtr and hybrid"),
    "exemplars": (int, "for each class, for colar and hybrid"),
}


def add_shared(parser: argparse._ActionsContainer, *flags: str) -> None:
    for flag in flags:
        parser.add_argument(flag, **_SHARED[flag])


def add_label_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("labels").add_argument
    add("--labels", metavar="A,B", help="which of the data's labels to use, or all")
    add(
        "--actors",
        metavar="A,B",
        help="for METEOR or CVAT, whose manoeuvres count, or all (METEOR's default: Car,MotorBike,Scooter)",
    )
    add(
        "--split",
        metavar="HOW",
        help="drive, person, a JSON file that lists each part, or for Drive&Act 0, 1, 2 or all",
    )


def add_training_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training", "What is not given is chosen from the size of the data.")
    add_shared(group, "--device")
    add = group.add_argument
    add("--recipe", metavar="auto|paper|small", help="the paper's sizes and optimiser, or those for little data")
    add("--backbone", metavar="B", help=f"when DATA is videos: {BACKBONE_HELP}")
    for name, (kind, text) in TRAINING.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar="N" if kind is int else "X", help=text)
    add_label_options(parser)


def add_spread_options(parser: argparse.ArgumentParser) -> None:
    add_shared(group := parser.add_argument_group("where it runs"), "--device")
    group.add_argument("--workers", type=int, metavar="N", help="videos at a time (default: by cores and memory)")
    group.add_argument("--ray", metavar="ADDRESS|local", help="spread them over a Ray cluster, or start one here")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("models")
    add = group.add_argument
    add("--road-model", metavar="MODEL", help="name or folder of a behaviour model, in place of agents")
    add("--cabin-model", metavar="MODEL", help="folder of a model of driver activity, in place of siglip")
    add_shared(group, "--activity", "--detector", "--traffic")
    add("--driver-side", metavar="auto|left|right", help="where in the picture the driver sits")


def add_review_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("events, report and exports", "None of these has a video analysed again.")
    add = group.add_argument
    add("--thresholds", metavar="FILE", help="a TOML file, which takes the place of the folder's thresholds.toml")
    add("--drivers", metavar="FILE", help="a CSV that names drivers and vehicles by path or by time")
    add("--verdicts", action="append", metavar="FILE", help="verdicts that a report saved, to keep in the folder")
    add("--export", metavar="KINDS", help="any of cvat,openlabel,mot,vtt,mp4")
    add_shared(group, "--blur")
    add("--no-report", dest="report", action="store_false", help="write neither report.html nor clips")


def given(args: argparse.Namespace, *positional: str) -> dict[str, Any]:
    """The options that the user gave, as keyword arguments."""
    return {name: value for name, value in vars(args).items() if value is not None and name not in ("run", *positional)}
