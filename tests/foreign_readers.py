"""Reading exports with other projects' code, which `make test` installs in an environment of its own."""

import json
import subprocess
from pathlib import Path

_TESTS = Path(__file__).parent
_PYTHON = _TESTS.parent / ".venv-readers/bin/python"


def read_with(function, *arguments):
    """One of the functions in readers/read.py."""
    assert _PYTHON.exists(), "run `make .venv-readers/.installed` first"
    run = subprocess.run([_PYTHON, _TESTS / "readers/read.py", function, *map(str, arguments)], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    return json.loads(run.stdout.splitlines()[-1])
