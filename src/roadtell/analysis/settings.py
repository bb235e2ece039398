"""What a run was asked to measure with, and digests that change when its measurements would."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, get_args

from roadtell.analysis.cameras import Camera, CameraTeller
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, as_text, check_choice, listed, refuse_options
from roadtell.cabin.described import NAME, DescribedModel
from roadtell.cabin.loading import AnyCabinModel, load_cabin_model
from roadtell.cabin.seats import Side
from roadtell.events.thresholds import Thresholds
from roadtell.road.behaviour.models import RULES, read_road_config, road_model_folder
from roadtell.road.detection.detector import DEFAULT_DETECTOR
from roadtell.runtime.cache import source_stamps
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import CONFIG_FILE, WEIGHTS_FILE, digest
from roadtell.storage.stamps import stamp

_RECIPE = 1  # raise when the same footage and models would give other steps


@dataclass(frozen=True, kw_only=True)
class Settings:
    camera: Literal["auto", "road", "cabin"]
    default_camera: Camera  # when neither name nor pictures tell
    traffic: Traffic
    road_model: str | None
    cabin_model: str | None
    activities: Sequence[str]
    driver_side: Side
    detector: str | None
    given: GivenTracks | None = None
    cameras: Mapping[str, Camera] = field(default_factory=dict)  # of the files that have been told already

    @classmethod
    def of(
        cls,
        camera: Literal["auto", "road", "cabin"],
        default_camera: Camera,
        traffic: Traffic,
        road_model: StrPath | None,
        cabin_model: StrPath | None,
        activities: StrPath | Iterable[StrPath],
        driver_side: Side,
        detector: StrPath | None,
    ) -> Self:
        check_choice("traffic", traffic, get_args(Traffic))
        check_choice("driver side", driver_side, get_args(Side))
        return cls(
            camera=camera,
            default_camera=default_camera,
            traffic=traffic,
            road_model=as_text(road_model),
            cabin_model=as_text(cabin_model),
            activities=[os.fspath(one) for one in listed(activities)],
            driver_side=driver_side,
            detector=as_text(detector),
        )

    def implied_camera(self, tracks: StrPath | None = None) -> Camera | None:
        """The one that options were given for, if none were for the other."""
        given = [camera for camera, own in self._options_by_camera(tracks).items() if any(own.values())]
        return given[0] if len(given) == 1 else None

    def refuse_options_beyond(self, cameras: Collection[Camera], tracks: StrPath | None = None) -> None:
        for camera, own in self._options_by_camera(tracks).items():
            if camera not in cameras:
                refuse_options(f"the {' and '.join(cameras)} camera", **own)

    def _options_by_camera(self, tracks: StrPath | None) -> dict[Camera, dict[str, object]]:
        """Those that mean nothing to the other camera, by their names on the command line."""
        of_cabin = {"activity": bool(self.activities), "driver_side": self.driver_side != "auto"}
        of_road: dict[str, object] = {"road_model": self.road_model, "tracks": tracks}
        return {"road": of_road, "cabin": {"cabin_model": self.cabin_model, **of_cabin}}

    def cabin(self, device: Device = "cpu") -> AnyCabinModel:
        """Read once, so that the digests and the scores are of one model even if its files are edited meanwhile."""
        if device not in self._cabins:
            self._cabins[device] = load_cabin_model(self.cabin_model, self.activities, device)
        return self._cabins[device]

    @cached_property
    def _cabins(self) -> dict[Device, AnyCabinModel]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        """A loaded network cannot be sent to a worker."""
        return {name: value for name, value in vars(self).items() if name != "_cabins"}

    def teller(self, device: Device = "cpu") -> CameraTeller:
        return CameraTeller(self.default_camera, self.detector, self.cabin(device).encoder)

    @cached_property
    def usual_scores(self) -> dict[str, dict[str, float]]:
        """Each camera's labels and its model's own thresholds, with no network loaded."""
        road, cabin = RULES if self.road_model == "rules" else read_road_config(self.road_model), self.cabin()
        in_cabin = zip(cabin.labels, cabin.thresholds, strict=True)
        return {
            "road": dict(zip(road.labels, road.thresholds, strict=True)),
            "cabin": {label: usual for label, usual in in_cabin if label not in cabin.normal_labels},
        }

    @cached_property
    def models(self) -> dict[Camera, tuple[str, str]]:
        """The name of each camera's model, by which it can be loaded from any folder, and its digest."""
        road, cabin = self.road_model or "agents", self.cabin()
        if road not in ("agents", "rules"):
            road = str(Path(road).resolve())
        if isinstance(cabin, DescribedModel):
            return {"road": (road, road_model_digest(road)), "cabin": (NAME, cabin.fingerprint[:16])}
        return {"road": (road, road_model_digest(road)), "cabin": (str(cabin.folder.resolve()), _digest(cabin.folder))}

    def digests(self, limits: Thresholds) -> dict[str, str]:
        detector = self.detector or DEFAULT_DETECTOR
        boxes = source_stamps(detector) or detector
        road = [self.models["road"][1], digest(Path(self.given.path)) if self.given else boxes]
        if self.road_model != "rules" and read_road_config(self.road_model).architecture != "agents":
            # A whole-frame model needs the pictures to say who acted, so it has to know when events are raised.
            policy = limits.policy
            road.append(
                repr((sorted(limits.road.items()), policy.confirm_steps, policy.release_share, policy.rejoin_s))
            )
        return {
            "road": stamp(_RECIPE, self.traffic, road),
            "cabin": stamp(_RECIPE, self.traffic == "left", self.models["cabin"][1], boxes, self.driver_side),
        }


def road_model_digest(name: str) -> str:
    return name if name == "rules" else _digest(road_model_folder(name))


def _digest(folder: Path) -> str:
    return stamp(digest(folder / CONFIG_FILE), digest(folder / WEIGHTS_FILE))
