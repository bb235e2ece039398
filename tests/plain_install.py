"""An environment with only what `pip install .` brings, made of links to this one's packages."""

import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

import roadtell


def required(name, extras=(), found=None):
    found = {} if found is None else found
    one = found[name] = distribution(name)
    for need in map(Requirement, one.requires or ()):
        if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            required(need.name, need.extras, found)
    return found


def plain_install(folder):
    """Returns its Python."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    sources = {"roadtell": Path(roadtell.__file__).parent}
    for one in required("roadtell").values():
        sources |= {top: one.locate_file(top) for top in {file.parts[0] for file in one.files} - {"..", "__pycache__"}}
    for name, source in sources.items():
        (packages / name).symlink_to(source)
    return folder / "bin" / "python"
