from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

from roadtell.assets import DEMO_VIDEO, SHIPPED_AGENTS
from roadtell.errors import RoadtellError
from roadtell.road.behaviour.models import compiled_agents
from roadtell.runtime.building import save_network
from roadtell.runtime.graphs import filled, read_graph
from roadtell.runtime.network import Network
from roadtell.training.shipped_graphs import sources
from roadtell.video.reader import pictures_at


def test_runs_that_share_a_cache_build_once_and_survive_a_cut_off_file(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path))

    def scores(_=None):
        network = Network(compiled_agents(SHIPPED_AGENTS))
        return network(*(np.ones(shape, np.float32) for shape in network.input_shapes))[0].tolist()

    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(scores, range(3))
    assert capfd.readouterr().err.count("Preparing") == 1 and others == [first, first]
    (fitted,) = tmp_path.glob("*/*.blob")
    whole = fitted.read_bytes()
    assert scores() == first
    fitted.write_bytes(whole[: len(whole) // 2])
    assert scores() == first and fitted.stat().st_size > 0.9 * len(whole)


def test_each_shipped_graph_computes_what_its_module_does(tmp_path):
    """If not, run `make graphs`."""
    torch.manual_seed(0)
    ((_, road),) = pictures_at(DEMO_VIDEO, [5.0])
    for name, module, example, weights in sources():
        inputs = [torch.randn_like(x) if x.is_floating_point() else torch.randint_like(x, 1, 3) * 80 for x in example]
        if is_rounded := inputs[0].dtype == torch.uint8:
            inputs = [torch.from_numpy(cv2.resize(road, tuple(inputs[0].shape[2:0:-1])))[None]]
        save_network(filled(read_graph(name), weights), tmp_path)
        with torch.no_grad():
            expected = module.eval()(*inputs)
        found = Network(tmp_path)(*(x.numpy() for x in inputs))
        for one, other in zip(found, expected if isinstance(expected, tuple) else [expected], strict=True):
            error = np.linalg.norm(one - other.numpy()) / np.linalg.norm(other.numpy())
            assert error < (0.3 if is_rounded else 1e-3), name


def test_other_weights_are_refused_by_name():
    with pytest.raises(RoadtellError, match=r"model\.safetensors: damaged, or not the weights of this network"):
        filled(read_graph("detr"), SHIPPED_AGENTS / "model.safetensors")
