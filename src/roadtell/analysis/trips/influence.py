"""Which vehicles an event's score depends on, from the saved steps and no pictures."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from roadtell.analysis.settings import road_model_digest
from roadtell.analysis.steps import Step
from roadtell.analysis.store.records import Entry, Record
from roadtell.analysis.store.step_file import read_steps
from roadtell.arrays import Floats
from roadtell.errors import RoadtellError
from roadtell.events.blame import influences
from roadtell.events.types import Event, Influence
from roadtell.road.behaviour.agents import AgentsMemory
from roadtell.road.behaviour.clock import StepClock
from roadtell.road.behaviour.models import VehicleModel, load_model
from roadtell.road.scene import EGO_ID, Scene

logger = logging.getLogger(__name__)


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
            known |= _rankings(saved, wanted, model)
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


def _rankings(
    steps: Iterable[Step], events: Sequence[Event], model: VehicleModel
) -> Iterator[tuple[str | None, list[Influence]]]:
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
        while due and due[-1].peak_s <= step.time_s:
            event = due.pop()
            yield event.id, _ranking(event, step.scene, step.vehicle_scores.values, memory, model.labels)


def _ranking(
    event: Event, scene: Scene, scores: Floats, memory: AgentsMemory, labels: Sequence[str]
) -> list[Influence]:
    track = EGO_ID if event.agent is None or event.agent.id is None else event.agent.id
    if track not in scene.ids:  # its peak lay just before this file
        return []
    row = scene.ids.tolist().index(track)
    without, column = memory.without(scene, scores), labels.index(event.label)
    return influences(scene, float(scores[row, column]), lambda other: without([other])[row, column])
