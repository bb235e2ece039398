"""Which vehicles an event's score depends on, from the saved steps and no pictures."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from roadtell.analysis.settings import road_model_digest
from roadtell.analysis.steps import Step
from roadtell.analysis.store.records import Entry, Record
from roadtell.analysis.store.step_file import read_steps
from roadtell.arrays import Floats
from roadtell.errors import RoadtellError
from roadtell.events.blame import influences
from roadtell.events.types import Event, Influence
from roadtell.parallel import cores
from roadtell.road.behaviour.clock import StepClock
from roadtell.road.behaviour.models import VehicleModel, load_model
from roadtell.road.scene import EGO_ID, Scene

logger = logging.getLogger(__name__)


class _Peak(NamedTuple):
    events: list[Event]  # that peak at this step
    scene: Scene
    scores: Floats
    without: Callable[[list[int]], Floats]


class Explainer:
    def __init__(self) -> None:
        self._models: dict[tuple[str, str], VehicleModel | None] = {}

    def explained(self, folder: Path, entry: Entry, events: Sequence[Event]) -> list[Event]:
        """`events` are to take the place of the entry's, whose rankings serve again where the moment is the same."""
        record = entry.record
        if record is None or not record.scored.can_explain:
            return list(events)
        known = {one.id: one.influences for one in entry.events if one.influences}
        wanted = [one for one in events if one.id not in known and one.label in record.scored.labels]
        if wanted and (model := self._model(record)):
            saved = read_steps(entry.steps_path(folder), end_s=max(one.peak_s for one in wanted) + 1e-3)
            # Nearly all of the time goes on the network, which has one thread and lets the others run.
            with ThreadPoolExecutor(cores(), thread_name_prefix="roadtell-rank") as pool:
                for rankings in pool.map(partial(_rankings, model.labels), _peaks(saved, wanted, model), buffersize=64):
                    known |= rankings
        return [replace(one, influences=known.get(one.id, [])) for one in events]

    def _model(self, record: Record) -> VehicleModel | None:
        if (key := (record.model, record.model_digest)) not in self._models:
            loaded = None
            try:
                if road_model_digest(record.model) != record.model_digest:
                    raise RoadtellError(f"{record.model}: it has changed")
                if isinstance(model := load_model(record.model), VehicleModel):
                    loaded = model
            except RoadtellError as error:
                logger.warning("%s, so new events of the videos that it scored have no ranking of vehicles", error)
            self._models[key] = loaded
        return self._models[key]


def _peaks(steps: Iterable[Step], events: Sequence[Event], model: VehicleModel) -> Iterator[_Peak]:
    """The model's memory is taken through the steps as it was when they were scored."""
    assert model.memory is not None
    due, clock, memory = sorted(events, key=lambda one: -one.peak_s), StepClock(), model.memory()
    for step in steps:
        repeats = clock.steps_due(step.time_s)
        if step.is_fresh:
            memory, repeats = model.memory(), 1
        if not (due and step.scene and step.vehicle_scores):
            continue
        for _ in range(max(repeats, 1)):
            (memory.see if due[-1].peak_s - step.time_s <= memory.reach_s else memory.pass_over)(step.scene)
        now = []
        while due and due[-1].peak_s <= step.time_s:
            now.append(due.pop())
        if now:
            scores = step.vehicle_scores.values
            yield _Peak(now, step.scene, scores, memory.without(step.scene, scores))


def _rankings(labels: Sequence[str], peak: _Peak) -> dict[str | None, list[Influence]]:
    """Events of one step, such as a cut-in and its lane change, share the passes of the network."""
    events, scene, scores, without = peak
    without_one, ids = cache(lambda other: without([other])), scene.ids.tolist()

    def ranking(event: Event) -> list[Influence]:
        track = EGO_ID if event.agent is None or event.agent.id is None else event.agent.id
        if track not in ids:  # its peak lay just before this file
            return []
        cell = ids.index(track), labels.index(event.label)
        return influences(scene, float(scores[cell]), lambda other: without_one(other)[cell])

    return {event.id: ranking(event) for event in events}
