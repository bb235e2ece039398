"""report.html: one page that opens from disk, with its data, style and script inside it and its clips beside it."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from roadtell.events.results import Results
from roadtell.files import atomic_path
from roadtell.report import wording
from roadtell.report.page_data import Extras, page_data

_SCRIPTS = ("text", "verdicts", "rates", "charts", "overview", "people", "trips", "gaps", "detail", "review", "main")
# In a script element, only these could end the element or start a comment.
_AS_TEXT = str.maketrans({"<": "\\u003c", ">": "\\u003e", "&": "\\u0026"})


def write_report(path: Path, results: Results, extras: Extras | None = None) -> None:
    """A page that would be the same is left alone."""
    templates = files("roadtell.report") / "templates"
    sources = ((templates / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    script = "\n".join(['"use strict";', *sources])
    data = page_data(path.parent, results, extras or Extras())
    environment = Environment(loader=PackageLoader("roadtell.report"), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html").render(
        wording=wording,
        results=results,
        is_simulated=any(video["simulated"] for video in data["videos"]),
        data=json.dumps(data, default=vars, separators=(",", ":"), allow_nan=False).translate(_AS_TEXT),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    content = page.encode(errors="replace")
    if not (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content):
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
