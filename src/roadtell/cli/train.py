"""Train a model for the road or the cabin, fine-tune a backbone, or tune thresholds to a report's verdicts."""

import argparse
from pathlib import Path

from roadtell.cli.options import CABIN_DATA_HELP, DATA_HELP, add_shared, add_training_options, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "architecture",
        choices=["agents", "oadtr", "colar", "hybrid", "probe", "backbone", "a2stnet", "i3d", "thresholds"],
    )
    add(
        "data",
        type=Path,
        metavar="DATA",
        help=f"{DATA_HELP}; {CABIN_DATA_HELP}; for agents and thresholds, a report's verdicts",
    )
    add(
        "--out",
        type=Path,
        required=True,
        metavar="MODEL",
        help="the model folder, in which a stopped run goes on; for thresholds, a TOML file",
    )
    add_training_options(parser)
    add(
        "--start-from",
        metavar="MODEL",
        help="for agents: agents, a model folder or scratch (default: agents, but scratch for drives);"
        " for the cabin: a Kinetics checkpoint or a model folder",
    )
    add_shared(group := parser.add_argument_group("agents"), "--traffic")
    group.add_argument(
        "--results",
        metavar="DIR",
        help="for verdicts, the folder of their report, if it has moved; also for thresholds",
    )
    add = parser.add_argument_group("probe").add_argument
    add("--camera", metavar="auto|road|cabin", help="which way DATA's camera faces; auto goes by its format and labels")
    add_shared(group := parser.add_argument_group("the cabin"), "--view")
    group.add_argument("--normal", metavar="A,B", help="labels that raise no event (default: those that mean driving)")
    group = parser.add_argument_group("a2stnet and i3d")
    add = group.add_argument
    add(
        "--teacher",
        metavar="MODEL",
        help="siglip or a probe, to learn from in place of labels (default: siglip if none)",
    )
    add_shared(group, "--activity")
    add("--frames", type=int, metavar="N", help="in a window")
    add("--window-s", type=float, metavar="SECONDS", help="how long a window lasts")
    add("--size", metavar="WxH", help="of the frames that the model sees, or one side of a square")
    add("--attention", action=argparse.BooleanOptionalAction, help="a2stnet's channel attention (default: on)")
    add("--balance", type=float, metavar="X", help="0 draws classes as often as they occur, and 1 equally often")
    add("--mirror", action="store_true", default=None, help="also train on mirrored clips")
    add("--still", type=float, metavar="X", help="the share of training windows that are frozen or slowed")


def run(args: argparse.Namespace) -> int:
    from roadtell.training.verdicts.outcomes import Comparison

    if args.architecture == "thresholds":
        from roadtell.arguments import refuse_options
        from roadtell.training.verdicts.tuning import tune

        refuse_options("thresholds", **given(args, "architecture", "data", "out", "results"))
        print(tune(args.data, args.out, results=args.results))
        print(f"To use them: roadtell rebuild DIR --thresholds {args.out}")
        return 0

    from roadtell.training.train import train

    record = train(**given(args)).training
    if "verdicts" in record:
        print(f"{Comparison.from_record(record['verdicts'])}\nTo use it: roadtell analyze ... --road-model {args.out}")
        return 0
    out = args.out / f"split_{record['split']}" if args.split == "all" else args.out
    if (accuracy := record.get("validation_mean_class_accuracy")) is not None:
        measure = "agreement with the teacher" if "teacher" in record else "accuracy"
        result = f"validation mean per-class {measure} {accuracy:.3f}"
    elif (mean_ap := record["validation_mean_ap"]) is not None:
        result = f"validation mean AP {mean_ap:.3f} over all labels"
    else:
        result = "validation has no manoeuvre to measure"
    print(f"{out}: {result}, at epoch {record['best_epoch']} of {record['epochs_run']}")
    return 0
