"""Which vehicles an event's score depends on, from the saved steps and no pictures."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roadtell.analysis.judges import VehicleJudge
from roadtell.analysis.settings import road_model_digest
from roadtell.analysis.steps import Step
from roadtell.analysis.store.records import Entry, Record
from roadtell.analysis.store.step_file import read_steps
from roadtell.errors import RoadtellError
from roadtell.events.blame import influences
from roadtell.events.types import Event, Influence
from roadtell.road.behaviour.models import VehicleModel, load_model

logger = logging.getLogger(__name__)


class Explainer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._models: dict[tuple[str, str], VehicleModel | None] = {}

    def explained(self, entry: Entry, events: Sequence[Event]) -> list[Event]:
        """`events` are to take the place of the entry's, whose rankings serve again where the moment is the same."""
        record = entry.record
        if record is None or not record.scored.can_explain:
            return list(events)
        known = {one.id: one.influences for one in entry.events if one.influences}
        wanted = [one for one in events if one.id not in known and one.label in record.scored.labels]
        if wanted and (model := self._model(record)):
            peaks_s = {one.peak_s for one in wanted}
            saved = read_steps(self._folder / str(entry.video.steps), end_s=max(peaks_s) + 1e-3)
            for step in VehicleJudge(model).again(saved):
                if step.time_s in peaks_s:
                    known |= {one.id: _ranking(step, one, model) for one in wanted if one.peak_s == step.time_s}
        return [replace(one, influences=known.get(one.id, [])) for one in events]

    def _model(self, record: Record) -> VehicleModel | None:
        if (key := (record.model, record.model_digest)) not in self._models:
            self._models[key] = None
            try:
                if road_model_digest(record.model) != record.model_digest:
                    raise RoadtellError(f"{record.model}: it has changed")
                if isinstance(model := load_model(record.model), VehicleModel):
                    self._models[key] = model
            except RoadtellError as error:
                logger.warning("%s, so new events of the videos that it scored have no ranking of vehicles", error)
        return self._models[key]


def _ranking(step: Step, event: Event, model: VehicleModel) -> list[Influence]:
    scene, scores = step.scene, step.vehicle_scores
    assert scene and scores and scores.without and event.agent
    without = scores.without
    cell = 0 if event.agent.id is None else scene.ids.tolist().index(event.agent.id), model.labels.index(event.label)
    return influences(scene, float(scores.values[cell]), lambda other: without([other])[cell])
