import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.errors import RoadtellError
from roadtell.overlap import ious
from roadtell.road.detection.calibration import calibration_pictures
from roadtell.road.detection.cleanup import PERSON, road_users
from roadtell.road.detection.detector import load_detector
from roadtell.road.detection.framing import Framing
from roadtell.road.kinds import CAR, MOTORCYCLE, TRUCK
from roadtell.road.picture import with_road_lit
from roadtell.video.reader import pictures_at


def cleaned(*guesses):
    scores = np.zeros((len(guesses), 6))
    for row, (chances, _) in enumerate(guesses):
        scores[row, list(chances)] = list(chances.values())
    boxes = road_users(scores, np.array([box for _, box in guesses], float), 640, 360)
    return sorted(zip(boxes.kinds.tolist(), map(tuple, boxes.xyxy.tolist()), strict=True))


@pytest.mark.parametrize("box", [(0, 300, 640, 360), (130, 310, 520, 358), (2, 3, 638, 357)])
def test_our_own_bonnet_and_cabin_are_dropped(box):
    assert cleaned(({CAR: 0.99}, box)) == []


@pytest.mark.parametrize("box", [(200, 150, 450, 360), (60, 300, 260, 360), (420, 100, 640, 360)])
def test_near_vehicles_at_the_bottom_edge_are_kept(box):
    assert cleaned(({CAR: 0.99}, box)) == [(CAR, box)]


def test_one_vehicle_gets_one_box_even_when_its_kind_is_in_doubt():
    box = (100, 150, 200, 230)
    assert cleaned(({TRUCK: 0.35, CAR: 0.3}, box), ({CAR: 0.5}, (103, 152, 204, 230))) == [(TRUCK, box)]


def test_riders_join_their_machine_and_bystanders_do_not():
    machine, rider, bystander = (300, 220, 350, 300), (298, 170, 345, 270), (360, 170, 390, 300)
    assert cleaned(({MOTORCYCLE: 0.9}, machine), ({PERSON: 0.9}, rider), ({PERSON: 0.9}, bystander)) == [
        (PERSON, bystander),
        (MOTORCYCLE, (298, 170, 350, 300)),
    ]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(width=st.integers(32, 1500), height=st.integers(32, 900), horizon=st.floats(-0.2, 1.2), tall=st.booleans())
def test_framing_maps_every_row_back_to_where_it_came_from(width, height, horizon, tall):
    input_height = 640 if tall else 256
    framing = Framing.around(horizon * height, width, height, 640, input_height)
    rows = np.repeat(np.arange(height, dtype=np.float32)[:, None] + 0.5, width, axis=1)
    fitted = framing.apply(rows)
    assert fitted.shape == (input_height, 640)
    mapped = framing.picture_y((np.arange(input_height) + 0.5) / input_height)
    np.testing.assert_allclose(mapped, fitted[:, 0], atol=max(1, np.diff(mapped).max()))  # a row of either


def test_calibration_pictures_are_seeded_and_varied():
    first, second = calibration_pictures(64, 48, count=2)
    assert np.array_equal(first, next(calibration_pictures(64, 48, 1)))
    assert not np.array_equal(first, second)


def test_the_default_detector_finds_real_vehicles(shared_data):
    ((_, image),) = pictures_at(shared_data / "road/clips/us_short.mp4", [1.2], 640 * 360)
    boxes = load_detector()(image)
    # The black and the white saloon, model-labelled.
    saloons = np.array([(405, 205, 471, 247), (525, 202, 634, 252)], float)
    assert (ious(saloons, boxes.xyxy[boxes.kinds == CAR]).max(1) > 0.75).all()


def tiny_detector(folder, names):
    """Another family than DETR's: sigmoid scores and no background class."""
    from transformers import ConditionalDetrConfig, ConditionalDetrForObjectDetection, ResNetConfig

    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[4])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    config = ConditionalDetrConfig(backbone_config=backbone, num_queries=4, id2label=dict(enumerate(names)), **sizes)
    model = ConditionalDetrForObjectDetection(config)
    model.class_labels_classifier.bias.data[:] = -9
    model.class_labels_classifier.bias.data[1] = 9
    model.save_pretrained(folder)
    settings = {"do_normalize": False, "size": {"width": 96, "height": 96}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)


def test_another_detector_is_a_change_of_name(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path / "cache"))
    boxes = load_detector(tiny_detector(tmp_path / "tiny", ["dog", "Lorry"]))(np.zeros((360, 640, 3), np.uint8))
    assert set(boxes.kinds.tolist()) == {TRUCK}


def test_a_detector_that_knows_no_vehicles_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path / "cache"))
    with pytest.raises(RoadtellError, match="pets: none of its classes is a vehicle"):
        load_detector(tiny_detector(tmp_path / "pets", ["dog", "cat"]))
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]


@pytest.mark.parametrize("road", [3, 20, 45, 60, 140])
def test_only_a_dark_road_is_lit_for_the_detector_whatever_the_sky(road):
    picture = np.full((360, 640, 3), road, np.uint8)
    picture[:150], picture[200:230, 300:340] = 250, road // 2
    lit = with_road_lit(picture)
    assert lit[250, 0, 0] >= min(2 * road, 55) and lit[0, 0, 0] >= 250 and lit[210, 310, 0] < lit[250, 0, 0]
    assert np.array_equal(lit, picture) == (road >= 60)
