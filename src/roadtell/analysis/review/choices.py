"""The thresholds and verdicts that an output folder holds for all its videos."""

import logging
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

from roadtell.analysis.store.folder import STEPS, OutputFolder
from roadtell.cabin.described import DescribedModel
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.thresholds import CAMERAS, Thresholds, as_toml, read_thresholds
from roadtell.events.verdicts import VERDICTS_JSON, Verdict, merged, read_verdicts, write_verdicts
from roadtell.files import atomic_path, write_text
from roadtell.road.labels import LABELS

logger = logging.getLogger(__name__)

THRESHOLDS_TOML = "thresholds.toml"
# A second copy, since a browser that knows of fewer verdicts may save over the first.
_KEPT_VERDICTS = f"{STEPS}/.{VERDICTS_JSON}"

Scores = Mapping[str, Mapping[str, float]]  # each camera's labels, with their models' own thresholds


def usual_scores(output: OutputFolder, of_this_run: Scores | None = None) -> Scores:
    scores: dict[str, dict[str, float]] = {camera: {} for camera in CAMERAS}
    for entry in output.entries:
        if scored := entry.record and entry.record.scored:
            own = zip(scored.labels, scored.thresholds, strict=True)
            scores[entry.video.camera] |= {label: usual for label, usual in own if label not in scored.normal_labels}
    return {camera: own | dict((of_this_run or {}).get(camera, {})) for camera, own in scores.items()}


def known_labels(usual: Scores) -> dict[str, list[str]]:
    """Those that a file of thresholds may name."""
    shipped = {"road": LABELS, "cabin": DescribedModel().labels}
    return {camera: sorted({*usual[camera], *shipped[camera]}) for camera in CAMERAS}


def folder_thresholds(output: OutputFolder, given: Path | None, usual: Scores) -> Thresholds:
    """One folder has one set, or its rates could not be compared. `given` becomes that set."""
    own = output.path / THRESHOLDS_TOML
    if given is None and not own.exists():
        write_text(own, as_toml(Thresholds(), usual))
    thresholds = read_thresholds(given or own, known_labels(usual))
    if given is None and thresholds != Thresholds():
        logger.info("Using the thresholds in %s", own)
    elif given is not None and not (own.exists() and own.read_bytes() == given.read_bytes()):
        if own.exists() and not _is_default(own):
            names = (own.with_name(f"thresholds-earlier-{number}.toml") for number in count(1))
            own.replace(next(name for name in names if not name.exists() or name.read_bytes() == own.read_bytes()))
        with atomic_path(own) as scratch:
            scratch.write_bytes(given.read_bytes())
    return thresholds


def own_thresholds(folder: Path) -> Thresholds:
    return read_thresholds(folder / THRESHOLDS_TOML) if (folder / THRESHOLDS_TOML).exists() else Thresholds()


def all_verdicts(folder: Path, given: Collection[Path]) -> list[Verdict]:
    """The folder's and the `given` files'. A browser that saves into the folder may number its copies."""
    paths = *folder.glob(_KEPT_VERDICTS), *sorted(folder.glob("verdicts*.json")), *given
    try:
        return merged(verdict for path in paths for verdict in read_verdicts(path)[0])
    except RoadtellError as error:
        raise UsageError(str(error)) from error


def keep_verdicts(folder: Path, given: Collection[Path]) -> list[Verdict]:
    verdicts = all_verdicts(folder, given)
    for path in (folder / _KEPT_VERDICTS, folder / VERDICTS_JSON) if verdicts else ():
        if not path.exists() or read_verdicts(path)[0] != verdicts:
            write_verdicts(path, verdicts)
    return verdicts


def _is_default(path: Path) -> bool:
    try:
        return read_thresholds(path) == Thresholds()
    except UsageError:
        return False
