"""Watch a live camera, and print a JSON line when each event starts and ends."""

import argparse
import json
import logging

from roadtell.cli.options import add_model_options, add_shared, given

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a webcam's number, an rtsp:// or http:// address, - for a pipe, or a file; two for road and cabin",
    )
    add("--camera", metavar="auto|road|cabin", help="for two sources, such as road,cabin; auto goes by their pictures")
    add("--thresholds", metavar="FILE", help="a TOML file of what counts as an event")
    add("--updates", action="store_true", help="also print a line when an event becomes more serious")
    add(
        "--retry-for",
        dest="retry_s",
        type=float,
        metavar="SECONDS",
        help="how long to try a stream that is down (default: 10 at the start, and for ever once it has worked)",
    )
    add("--show", action="store_true", help="serve a live view to this machine, and print its address")
    add("--port", type=int, metavar="N", help="of the live view (default: any that is free)")
    add_shared(parser, "--device")
    saving = parser.add_argument_group("saving")
    add = saving.add_argument
    add("--save", metavar="DIR", help="keep a report there, with a clip of each warning")
    add("--budget-mb", type=float, metavar="MB", help="past this, the oldest that was saved goes (default: 2000)")
    add_shared(saving, "--blur", "--driver", "--vehicle")
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.analysis.store.folder import REPORT
    from roadtell.live.watching import watch
    from roadtell.report.wording import count
    from roadtell.storage.paths import locate

    watched = watch(tell=lambda line: print(json.dumps(line), flush=True), **given(args))
    for camera, tally in watched.tallies.items():
        if scored := tally.delays.total():
            figures = count(scored, "frame"), tally.delay_s(0.95), tally.dropped
            logger.info("%s: scored %s, 95%% of them within %.2f s; dropped %d", camera.capitalize(), *figures)
    if args.save and (report := locate(args.save) / REPORT).exists():
        logger.info("Report: %s", report)
    return 0 if watched.ok else 1
