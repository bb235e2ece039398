"""A page that shows what the models see now. It is served to this machine alone, and only to who has its address."""

import base64
import json
import math
import secrets
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import cv2

from roadtell.errors import UsageError
from roadtell.events.blame import agent_at
from roadtell.live.bulletin import Line
from roadtell.live.lookout import Lookout

_FILES = {"": ("view.html", "text/html; charset=utf-8"), "view.js": ("view.js", "text/javascript")}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'"
_SHOWN_EVENTS = 12


class View:
    def __init__(self) -> None:
        self.address = ""
        self.lookouts: Iterable[Lookout] = ()
        self._lines: deque[Line] = deque(maxlen=3 * _SHOWN_EVENTS)

    def add(self, line: Line) -> None:
        self._lines.append(line)

    def state(self) -> dict[str, Any]:
        latest = {line["id"]: line for line in self._lines.copy()}
        shown = [line for line in latest.values() if not line["withdrawn"]][::-1][:_SHOWN_EVENTS]
        return {"cameras": [_camera(one) for one in self.lookouts], "events": shown}


@contextmanager
def serving(port: int) -> Iterator[View]:
    """Port 0 is any that is free."""
    view, root = View(), f"/{secrets.token_urlsafe(12)}/"

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            name = self.path[len(root) :]
            if not secrets.compare_digest(self.path[: len(root)].encode(), root.encode()):
                self.send_error(HTTPStatus.NOT_FOUND, "Use the address that roadtell printed")
            elif name == "state":
                self._send(json.dumps(view.state(), allow_nan=False).encode(), "application/json")
            elif name in _FILES:
                self._send((files("roadtell.live") / _FILES[name][0]).read_bytes(), _FILES[name][1])
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _send(self, content: bytes, kind: str) -> None:
            with suppress(ConnectionError):  # the tab was closed
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(content)))
                self.send_header("Content-Security-Policy", _POLICY)
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        raise UsageError(f"the live view cannot use port {port} ({getattr(error, 'strerror', error)})") from error
    view.address = f"http://127.0.0.1:{server.server_port}{root}"
    threading.Thread(target=server.serve_forever, args=(0.2,), name="roadtell-view", daemon=True).start()
    with server:
        try:
            yield view
        finally:
            server.shutdown()


def _camera(lookout: Lookout) -> dict[str, Any]:
    monitor, tally = lookout.monitor, lookout.tally
    state = {"camera": monitor.camera, "source": lookout.feed.source.name, "dropped": tally.dropped}
    state["trouble"] = lookout.trouble if lookout.is_alive() else "the source has ended"
    if lookout.latest is None or monitor.measuring is None:
        return state
    (image, step), scored, boxes = lookout.latest, monitor.measuring.scored, []
    acting = {event.agent.id: event for event in monitor.ongoing if event.agent}
    for row in range(1, len(step.scene.ids)) if step.scene else ():
        assert step.scene is not None
        agent, range_m = agent_at(step.scene, row), float(step.scene.range_m[row])
        words = f"{agent.kind} {agent.id}" + (f", {range_m:.0f} m" if math.isfinite(range_m) else "")
        boxes.append({"xyxy": agent.box_xyxy, "words": words, "label": agent.id in acting and acting[agent.id].label})
    limits = monitor.limits.scores(monitor.camera, scored)
    return state | {
        "picture": base64.b64encode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()).decode(),
        "size": monitor.size,
        "time_s": round(step.time_s, 1),
        "delay_s": tally.delay_s(0.95),
        "boxes": boxes,
        "scores": [
            [label, round(score, 2) if math.isfinite(score) else None, None if label in scored.normal_labels else limit]
            for label, score, limit in zip(
                scored.labels, step.scores.tolist(), (min(x, 1) for x in limits), strict=True
            )
        ],
    }
