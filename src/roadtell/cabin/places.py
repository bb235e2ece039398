"""Tells a cabin from a road or anything else, and a driver from a passenger, by words."""

import tomllib
from functools import cached_property

import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.assets import SHIPPED_PLACES
from roadtell.cabin.encoder import Encoder, View, fitted

_SCALE = 117.0  # SigLIP's own, from a cosine to log-odds


def phrase_tables() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(SHIPPED_PLACES.read_text(encoding="utf-8"))


class Places:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    @cached_property
    def _tables(self) -> dict[str, dict[str, Floats]]:
        tables = phrase_tables()
        points = self.encoder.phrases([one for table in tables.values() for own in table.values() for one in own])
        return {
            name: {group: _SCALE * np.array([points[one] for one in own]) for group, own in table.items()}
            for name, table in tables.items()
        }

    def prepare(self) -> None:
        _ = self.encoder.network, self._tables

    def fits(self, image: Image) -> dict[str, float]:
        """For `occupied`, `empty`, `road` and `other`, log-odds of which only the differences mean anything."""
        return self.fits_of(self.encoder(fitted(image)))

    def fits_of(self, view: View) -> dict[str, float]:
        return {group: float((points @ view.embedding).max()) for group, points in self._tables["places"].items()}

    def driver_log_odds(self, person: Image) -> float:
        seats = self._tables["seats"]
        return float((seats["driver"].mean(0) - seats["passenger"].mean(0)) @ self.encoder(fitted(person)).embedding)
