"""Every block of code in the manual is run, or else read by the product. One of a new kind fails until it has a check.

A page's examples run in order in one folder, with scripted models. Running is the default, and the lists below say what
is only parsed.
"""

import argparse
import ast
import inspect
import json
import pkgutil
import re
import shlex
import tomllib
from dataclasses import asdict
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

import duckdb
import numpy as np
import pytest
from example_inputs import provide
from pages import PAGES, ROOT, blocks, spans

import roadtell
from roadtell import cli
from roadtell.analysis.trips.crew import Crew
from roadtell.arguments import is_url
from roadtell.cabin.activities import read_activities
from roadtell.cli.options import given
from roadtell.datasets.cabin.sources import read_clips
from roadtell.datasets.intervals import read_table
from roadtell.datasets.lstr import is_lstr
from roadtell.datasets.meteor import is_meteor
from roadtell.datasets.mot import read_mot
from roadtell.datasets.splits import split_as_listed
from roadtell.events.thresholds import read_thresholds
from roadtell.road.boxes import Boxes

# These stand for data sets, or for what only a backbone, SigLIP or long training can make of them.
LARGE = {"METEOR", "driveandact", "dmd", "clips", "corrected", "activities", "footage", "drives"}
LARGE |= {"my-probe", "fast-model"}
PAPER_RUNS = {"i3d.pth", "paper", "oadtr", "hybrid", "agents-meteor"}
# Each takes several seconds of exporting, compiling or fine-tuning, and has tests of its own.
SLOW = ("roadtell export", "roadtell train agents", "roadtell.train(", "roadtell.load_model(")
SMALLER = {"simulate": ["--drives=1", "--fps=1"], "train": ["--epochs=1"], "ablate": ["--epochs=1"]}
OTHER_PROGRAMS = ("gst-launch-1.0", "ssh", "ray", "source")  # the manual says how to use them with roadtell
OTHER_OPTIONS = {"--help", "--disable-usage-stats"}


class NothingInView:
    def __call__(self, *_):
        return Boxes(np.empty((0, 4)), np.empty(0, int), np.empty(0), np.empty(0, int))

    def guesses(self, image):
        return np.empty((0, 8)), np.empty((0, 4))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_examples_of_a_page(page, script, monkeypatch, record_property):
    for module in ("road_monitor", "review.blur"):  # `explain` and `--blur` go round the scripted monitor
        monkeypatch.setattr(f"roadtell.analysis.{module}.load_detector", lambda *_: NothingInView())
    for block in blocks(page):
        try:
            for how in CHECKS[block.language](block.text):
                record_property(how, block.place)
        except BaseException as error:
            error.add_note(f"in the example at {block.place}")
            raise


def check_shell(text):
    for line in text.replace("\\\n", " ").splitlines():
        for is_joint, words in groupby(shlex.split(line, comments=True), {"|", "&&", ";"}.__contains__):
            if not is_joint:
                yield check_command(*words)


def check_command(program, *words):
    if Path(program).name != "roadtell":
        check_other_program(program, words)
        return "parsed"
    args, command = parser().parse_args(words), shlex.join(["roadtell", *words])
    if words[0] == "train" and args.architecture != "thresholds":
        from roadtell.training.train import checked_options

        checked_options(args.architecture, given(args, "architecture", "data", "out", "labels", "actors", "split"))
    is_elsewhere = "--ray" in words or any(map(is_url, words))
    is_live = words[0] == "watch" and not all(Path(source).suffix for source in args.sources)
    inputs = [word.removeprefix("/") for before, word in pairwise(words) if before != "--out"]
    is_large = words[0] != "simulate" and not (LARGE | PAPER_RUNS).isdisjoint(word.split("/")[0] for word in inputs)
    if is_elsewhere or is_live or is_large or command.startswith(SLOW):
        return "parsed"
    provide(inputs)
    smaller = [] if "thresholds" in words else SMALLER.get(words[0], [])
    assert cli.main([*(word.removeprefix("/") for word in words), *smaller]) == 0, command
    return "run"


def check_other_program(program, words):
    if program == "make":
        targets = " ".join(re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)).split()
        assert {word for word in words if "=" not in word} <= set(targets)
    elif program == "pip":
        assert words[0] == "install" and re.fullmatch(r"\.(\[[\w,]+\])?", words[-1])  # and the extras are tested below
    elif Path(program).name == "python" and words[0] == "-m":
        assert "__main__" in inspect.getsource(pkgutil.resolve_name(words[1]))
    elif Path(program).name == "python":
        assert (ROOT / words[0]).is_file()
    else:
        assert program in OTHER_PROGRAMS


def check_python(text):
    tree = ast.parse(text)
    if not any(call in text for call in SLOW):
        provide(node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        exec(text, {})
        return ["run"]
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if re.fullmatch(r"roadtell\.\w+", name := ast.unparse(call.func)):
            named = {keyword.arg: None for keyword in call.keywords}
            inspect.signature(pkgutil.resolve_name(name)).bind(*call.args, **named)
    return ["parsed"]


def check_toml(text):
    if "activity" in tomllib.loads(text):
        assert read_activities(written("example.toml", text)).own
    else:
        assert read_thresholds(written("example.toml", text)) != read_thresholds(written("empty.toml", ""))
    return ["read"]


def check_json(text):
    content = json.loads(text)
    if "videos" in content:
        # The reader passes over keys that it does not know, so they are compared both ways.
        results = roadtell.read_results(written("events.json", text))
        for key in content.keys() - {"format"}:
            assert json.loads(json.dumps([asdict(one) for one in getattr(results, key)])) == content[key]
    elif "state" in content:
        from roadtell.live.watching import watch

        provide(["drive.mp4"])
        watch(["drive.mp4"], tell=(lines := []).append)
        assert {key: type(lines[0][key]) for key in content} == {key: type(value) for key, value in content.items()}
    else:
        videos = [Path(name).with_suffix(".mp4").name for names in content.values() for name in names]
        assert len(split_as_listed(videos, Path("split.json"), content).parts) == len(videos)
    return ["read"]


def check_csv(text):
    path, headings = written("example.csv", text), text.splitlines()[0].split(",")
    if "start_s" in headings:
        videos = {written(line.split(",")[0], "").name for line in text.splitlines()[1:]}
        assert read_table(path)[0].keys() == videos
    elif "driver" in headings:
        assert sum(len(some._rows) for some in Crew.of(None, None, None, path).rows.values()) == text.count("\n") - 1
    elif "data_label" in headings:
        from roadtell.training.cabin.label_map import shared_classes

        theirs, ours = zip(*(line.split(",") for line in text.splitlines()[1:]), strict=True)
        assert shared_classes(theirs, sorted({*ours} - {""}), str(path)).of_data
    else:
        assert read_mot(path)
    return ["read"]


def check_sql(text):
    provide(["drive.mp4"])
    roadtell.analyze("drive.mp4", "results/week", report=False)
    assert duckdb.sql(re.sub(r"s3://\w+/", "", text)).fetchall()
    return ["run"]


def check_text(text):
    """A diagram, or the files of a data set."""
    if "─" in text:
        assert "roadtell" not in text
        return []
    folder = Path(f"layout{len(list(Path().glob('layout*')))}")
    for line in text.splitlines():
        written(folder / line.split("  ")[0], "{}")
    assert is_meteor(folder) or is_lstr(folder) or len(read_clips(next(folder.iterdir())).clips) == text.count("\n")
    return ["read"]


CHECKS = {
    "sh": check_shell,
    "python": check_python,
    "toml": check_toml,
    "json": check_json,
    "csv": check_csv,
    "sql": check_sql,
    "text": check_text,
}


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "roadtell analyze drive.mp4 --out results --quickly"),
        ("sh", "roadtell analyze elsewhere.mp4 --out results"),
        ("sh", "roadtell train colar METEOR --out model --frames 8"),
        ("sh", "make tea"),
        ("sh", "curl example"),
        ("python", "import roadtell\nroadtell.load_model('my-model', quickly=True)"),
        ("toml", "[policy]\nquickly = 1"),
        ("text", "roadtell analyze drive.mp4"),
    ],
)
def test_a_wrong_example_is_caught(script, language, text):
    with pytest.raises((AssertionError, SystemExit, TypeError, OSError, roadtell.RoadtellError)):
        list(CHECKS[language](text))


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_options_and_names_within_sentences_exist(page):
    for span in spans(page):
        program, *words = span.split()
        if program == "roadtell" and words:
            assert flags(span) <= options()[words[0]], span
        elif program in options() or program.startswith("--"):
            assert flags(span) <= options().get(program, OTHER_OPTIONS.union(*options().values())), span
        elif program in ("make", "pip", "python") and words:
            check_other_program(program, shlex.split(span)[1:])
        elif name := re.match(r"roadtell(\.\w+)+", span):
            pkgutil.resolve_name(name[0])


def test_the_extras_that_the_manual_installs_exist():
    named = {name for found in re.findall(r'"\.\[([\w,]+)\]"', manual()) for name in found.split(",")}
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert named and named <= extras.keys()


def test_every_option_is_in_the_manual():
    """Of `--attention` and `--no-attention`, one will do."""
    told = {flag.replace("--no-", "--") for flag in flags(manual())}
    assert {flag.replace("--no-", "--") for flag in set().union(*options().values())} <= told


@cache
def parser():
    return cli._parser()


@cache
def options():
    (commands,) = (action for action in parser()._actions if isinstance(action, argparse._SubParsersAction))
    return {name: flags(" ".join(own._option_string_actions)) for name, own in commands.choices.items()}


def manual():
    return "\n".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)


def flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def written(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)
