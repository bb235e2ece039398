"""Measure models on the test part of labelled data."""

import argparse
import json
from pathlib import Path
from typing import Any

from roadtell.cli.options import CABIN_DATA_HELP, DATA_HELP, add_label_options, add_shared, given
from roadtell.cli.tables import print_table

_STEPS = {
    "positives": "steps",
    "ap": "AP",
    "ap_interval": "95% interval",
    "chance_ap": "chance",
    "calibrated_ap": "cAP",
}
_DECISIONS = {"roc_auc": "ROC-AUC", "precision": "precision", "recall": "recall", "f1": "F1"}
_EVENTS = {"events": "events", "found": "found", "false": "false", "event_f1": "event F1"}
_EVENTS |= {"false_per_hour": "false an hour", "median_delay_s": "delay, s"}
_MODELS = {"mean_ap": "mean AP", "mean_ap_interval": "95% interval", "chance_mean_ap": "chance"}
_MODELS |= {"mean_calibrated_ap": "mean cAP", "event_f1": "event F1", "false_per_hour": "false an hour"}
_PAIRED = {"difference": "mean AP less the first's", "difference_interval": "95% interval, paired"}
_CLASSES = {"mean_class_accuracy": "mean per-class", "mean_class_accuracy_interval": "95% interval"}
_CLASSES |= {"chance_mean_class_accuracy": "chance", "top1_accuracy": "plain top-1"}
_CLASSES |= {"window_mean_class_accuracy": "mean per-class, by window"}
_COST = {"parameters": "parameters, M", "multiply_adds": "multiply-adds, M", "latency_ms": "latency, ms"}
_PAPER = {"roc_auc": "AUC of decisions", "f1": "F1", "precision": "precision", "recall": "recall", "mean_ap": "mean AP"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="agents, rules, siglip or a model folder")
    add("data", type=Path, metavar="DATA", help=f"{DATA_HELP}; {CABIN_DATA_HELP}")
    add("--against", action="append", metavar="MODEL", help="another model to score on the same steps; repeatable")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--out", type=Path, metavar="DIR", help="write the figures, and pictures of them")
    add("--part", metavar="test|val|train", help="the part to score (default: test)")
    add("--boxes", metavar="detected|labelled", help="what agents and rules see in videos (default: detected)")
    add_shared(parser, "--traffic", "--device")
    add("--cost", action=argparse.BooleanOptionalAction, help="add size and latency (default: for cabin models)")
    add_shared(cabin := parser.add_argument_group("cabin models"), "--view")
    add = cabin.add_argument
    add("--label-map", metavar="FILE|common", help="for other data: a CSV of data_label,model_label, or known labels")
    add("--compiled", action="store_true", help="score the form that analyze runs, which may be INT8")
    add_label_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.training.evaluation import evaluate

    result = evaluate(**given(args, "json"))
    if args.json:
        print(json.dumps(result, indent=1))
        return 0
    models = {result["model"]: result, **result.get("against", {})}
    (_print_classes if "mean_class_accuracy" in result else _print_steps)(result, models)
    costs = {name: own["cost"] for name, own in models.items() if "cost" in own}
    costs |= {f"{name}'s backbone": own["backbone"] for name, own in costs.items() if "backbone" in own}
    if costs:
        _print("", {name: _in_millions(own) for name, own in costs.items()}, _COST)
    if args.out:
        print(f"Figures and pictures: {args.out}")
    return 0


def _print_classes(result: dict[str, Any], models: dict[str, Any]) -> None:
    print(f"Scored {result['clips']} clips in {result['part']}, as {result['windows']} windows.\n")
    for name, own in models.items():
        _print(name, own["labels"], {"clips": "clips", "accuracy": "accuracy", "precision": "precision"})
    rows: dict[str, Any] = {}
    for name, own in models.items():
        rows |= {f"{name}, split {split}": one for split, one in own.get("splits", {}).items()} | {name: own}
    _print("", rows, _CLASSES)
    if "against" in result:
        _print("", result["against"], _PAIRED | {"difference": "mean per-class less the first's"})
    if "published" in result:
        title = "Quoted from the paper: mean per-class accuracy over three splits of real Drive&Act, in near infrared"
        rows = {name: _in_millions(own) for name, own in result["published"].items()}
        _print("", rows, {"val": "val", "test": "test"} | dict(list(_COST.items())[:2]), title)


def _in_millions(row: dict[str, Any]) -> dict[str, Any]:
    return row | {key: row[key] and row[key] / 1e6 for key in ("parameters", "multiply_adds")}


def _print_steps(result: dict[str, Any], models: dict[str, Any]) -> None:
    unit = "steps of a vehicle" if "vehicle_steps" in result else "steps"
    print(f"Scored {result['scored_steps']} of {result['steps']} {unit}, in {result['videos']} videos.\n")
    for name, own in models.items():
        _print(name, own["labels"] | {"weighted by steps": own["weighted"]}, _STEPS | _DECISIONS)
        _print(name, own["labels"], _EVENTS)
    _print("", models, _MODELS | ({"target_accuracy": "right targets"} if "target_accuracy" in result else {}))
    if "against" in result:
        _print("", result["against"], _PAIRED)
    if "published" in result:
        _print_beside_the_paper({name: own["as_in_the_paper"] for name, own in models.items()}, result["published"])


def _print(corner: str, rows: dict[str, dict[str, Any]], columns: dict[str, str], title: str = "") -> None:
    lines = ([name, *(row.get(key, "") for key in columns)] for name, row in rows.items())
    print_table([[corner, *columns.values()], *lines], title)


def _print_beside_the_paper(ours: dict[str, Any], published: dict[str, Any]) -> None:
    rows = ours | {f"{name} (quoted)": own for name, own in published.items()}
    print("Quoted rows are the paper's, on real METEOR with its labels, actors and random split. Only that compares.")
    _print("", rows, _PAPER, "As the paper counts: with Background, at a threshold of 0.5, weighted by steps")
    labels = list(next(iter(ours.values()))["labels"])
    for key, title in (("ap", "AP"), ("f1", "F1")):
        by_label = {name: {label: row[key] for label, row in own["labels"].items()} for name, own in rows.items()}
        _print(title, by_label, dict(zip(labels, labels, strict=True)))
