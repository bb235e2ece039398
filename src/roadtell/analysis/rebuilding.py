"""An output folder's events, page and exports made again, with no video analysed."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from roadtell.analysis.inputs import placed
from roadtell.analysis.review.publishing import Publisher, Wishes
from roadtell.analysis.store.folder import CONTENTS, EVENTS_JSON, STEPS, open_output
from roadtell.analysis.trips.crew import Crew
from roadtell.arguments import StrPath, as_text
from roadtell.errors import UsageError
from roadtell.events.results import Results
from roadtell.storage.mirror import mirrored


def rebuild(
    out: StrPath,
    *,
    thresholds: StrPath | None = None,
    verdicts: StrPath | Iterable[StrPath] = (),
    drivers: StrPath | None = None,
    export: str | Iterable[str] = (),
    report: bool = True,
    blur: bool = False,
    detector: StrPath | None = None,
) -> Results:
    """Judge every video of an output folder again from its saved steps, and return all that the folder holds.

    The arguments are those of `analyze`. Only new clips and annotated videos need the footage.
    """
    wishes = Wishes.of(thresholds, verdicts, export, report, blur, as_text(detector))
    crew = Crew.of(None, None, None, drivers)
    with ExitStack() as stack:
        folder = stack.enter_context(mirrored(out, CONTENTS)).path
        if not ((folder / EVENTS_JSON).is_file() or any(folder.glob(f"{STEPS}/*.json"))):
            raise UsageError(f"{out}: not a folder of results; it has no {EVENTS_JSON}")
        output = stack.enter_context(open_output(folder))
        publisher = Publisher(output, wishes)
        for entry in output.entries:
            path = Path(entry.record.file.path) if entry.record else placed(entry.video.path)
            output.change(entry, crew.named(entry.video, path))
        crew.warn_if_in_vain([entry.video for entry in output.entries])
        publisher.publish(set(output.entries))
        return output.results
