from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from roadtell.assets import SHIPPED_AGENTS
from roadtell.errors import RoadtellError
from roadtell.road.behaviour.models import compiled_agents
from roadtell.runtime.building import save_network
from roadtell.runtime.graphs import filled
from roadtell.runtime.network import Network
from roadtell.training.shipped_graphs import sources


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
    for name, module, example, weights in sources():
        inputs = [torch.randn_like(x) if x.is_floating_point() else torch.randint_like(x, 1, 3) * 80 for x in example]
        save_network(filled(name, weights), tmp_path)
        with torch.no_grad():
            expected = module.eval()(*inputs)
        found = Network(tmp_path)(*(x.numpy() for x in inputs))
        for one, other in zip(found, expected if isinstance(expected, tuple) else [expected], strict=True):
            np.testing.assert_allclose(one, other.numpy(), rtol=1e-2, atol=2e-3, err_msg=name)


def test_other_weights_are_refused_by_name():
    with pytest.raises(RoadtellError, match=r"model\.safetensors: damaged, or not the weights of this network"):
        filled("detr", SHIPPED_AGENTS / "model.safetensors")
