"""`roadtell watch` on a real RTSP server on loopback: ten minutes of dense 1080p30, and then the server's deaths.

    PYTHONPATH=tests python benchmarks/live.py WORK_FOLDER [--minutes N] [--save]

`mediamtx` must be on the path. The server and its publisher share the cores. Run this on an idle machine.
"""

import argparse
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

import psutil
from common import save
from speed import write_minute

from roadtell.analysis.scenes import ANALYSIS_RATE_HZ
from roadtell.live import lookout
from roadtell.live.watching import watch
from servers import free_port, rtsp_camera, wait_until

DOWN_S = (1, 3, 7, 12, 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--save", action="store_true", help="also keep a report and clips")
    args = parser.parse_args()
    (work := args.work.resolve()).mkdir(parents=True, exist_ok=True)
    if not (minute := work / "minute.mp4").exists():
        write_minute(minute)

    scored: list[tuple[float, float, float]] = []  # when, how long after its arrival, and its own time
    look_at = lookout.Lookout._look_at

    def noted(self: lookout.Lookout, arrival: lookout.Arrival) -> None:
        look_at(self, arrival)
        if self.monitor.frame:
            scored.append((now_s := time.monotonic(), now_s - arrival.arrived_s, arrival.time_s))

    lookout.Lookout._look_at = noted
    port, lines, stopping, outcome = free_port(), [], threading.Event(), SimpleQueue()
    options = {"camera": "road", "stopping": stopping, "save": work / "saved" if args.save else None}
    with ExitStack() as server:
        address = server.enter_context(rtsp_camera(minute, port, work))
        threading.Thread(target=lambda: outcome.put(watch([address], lines.append, **options))).start()
        wait_until(lambda: scored, 300)
        began_s, used_s, memory_mb = scored[0][0], time.process_time(), []
        for number in range(1, args.minutes + 1):
            time.sleep(began_s + 60 * number - time.monotonic())
            memory_mb.append(round(psutil.Process().memory_info().rss / 2**20))
        steady, used_s, resumed_s = [*scored], time.process_time() - used_s, []
        for down_s in DOWN_S:
            server.close()
            time.sleep(down_s)
            back_s = time.monotonic()  # before the server and its publisher have even started
            server.enter_context(rtsp_camera(minute, port, work))
            wait_until(lambda back_s=back_s: scored[-1][0] > back_s)
            resumed_s.append(round(time.monotonic() - back_s, 1))
            time.sleep(3)
        stopping.set()
        assert outcome.get().ok

    due, delays_s = (steady[-1][2] - steady[0][2]) * ANALYSIS_RATE_HZ + 1, sorted(one[1] for one in steady)
    save(
        "live_saving" if args.save else "live",
        {
            "minutes": args.minutes,
            "share of frames due that were scored": round(min(len(steady) / due, 1), 4),
            "share of frames due that were scored within 0.5 s": round(
                min(sum(s <= 0.5 for s in delays_s) / due, 1), 4
            ),
            "delay_s": {f"{share:.0%}": round(delays_s[int(share * (len(steady) - 1))], 2) for share in (0.5, 0.95, 1)},
            "cores used": round(used_s / (60 * args.minutes), 2),
            "memory_mb each minute": memory_mb,
            "resumed_s by seconds down": dict(zip(DOWN_S, resumed_s, strict=True)),
            "starts and ends": [sum(line["state"] == state for line in lines) for state in ("start", "end")],
        },
    )


if __name__ == "__main__":
    main()
