"""The path that a GPU takes. Where there is none, the CPU stands in for it, in half precision all the same."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from roadtell.errors import RoadtellError, UsageError
from roadtell.runtime import device
from roadtell.runtime.batching import Batcher
from roadtell.runtime.gpu import gpu_network, trial_problem


class Summing(torch.nn.Module):
    def __init__(self, weight=1.0, fits=99):
        super().__init__()
        self.layer, self.fits, self.seen = torch.nn.Linear(4, 1, bias=False), fits, []
        self.layer.weight.data.fill_(weight)

    def forward(self, pictures):
        if len(pictures) > self.fits:
            raise torch.OutOfMemoryError
        time.sleep(0.01)
        self.seen.append((len(pictures), (sums := self.layer(pictures.float())).dtype))
        return sums


def from_threads(network, count=12):
    with ThreadPoolExecutor(count) as pool:
        found = pool.map(lambda number: network(np.full((1, 4), number, np.uint8))[0].item(), range(5 * count))
    return list(found) == [4.0 * number for number in range(5 * count)]


def test_threads_share_a_network_and_its_batches_and_each_gets_its_own_row(gpu):
    module = Summing()
    network = gpu_network("key", lambda: (module, (1, 4)))
    assert gpu_network("key", None) is network and network.output_shapes == [(1, 1)] and from_threads(network)
    assert max(size for size, _ in module.seen) > 4 and {kind for _, kind in module.seen} == {torch.float16}


def test_a_full_gpu_takes_smaller_batches_until_none_fits(gpu):
    module = Summing(fits=2)
    network = gpu_network(module, lambda: (module, (1, 4)))
    assert from_threads(network)
    module.fits = 0
    with pytest.raises(RoadtellError, match="too little free memory"):
        network(np.zeros((1, 4), np.uint8))


def test_a_model_that_overflows_goes_on_in_float32(gpu, caplog):
    network = gpu_network("large", lambda: (Summing(1000.0), (1, 4)))
    assert network(np.full((1, 4), 255, np.uint8))[0].item() == 1_020_000 and "overflows" in caplog.text


def test_a_batch_that_fails_fails_each_of_its_calls_and_no_later_one():
    gate, batches = threading.Barrier(4), []

    def run(items):
        batches.append(items)
        time.sleep(0.05)
        return [1 / item for item in items]

    def call(item):
        gate.wait()
        try:
            return batcher(item)
        except ZeroDivisionError:
            return None

    batcher = Batcher(run, 3)
    with ThreadPoolExecutor(4) as pool:
        found = dict(zip((1, 0, 2, 4), pool.map(call, (1, 0, 2, 4)), strict=True))
    assert found == {item: None if 0 in batch else 1 / item for batch in batches for item in batch}
    assert batcher(5) == 0.2


def test_auto_takes_a_gpu_only_if_it_works_and_cuda_says_why_not(gpu, monkeypatch, caplog):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(device, "_cuda_problem", trial_problem)
    assert [device.choose_device(name) for name in device.DEVICES] == ["cuda", "cpu", "cuda"]

    def too_old(*_):
        raise RuntimeError("no kernel image is available\nmore")

    monkeypatch.setattr("torch.nn.Conv2d.forward", too_old)
    assert device.choose_device("auto") == "cpu" and "does not work" in caplog.text
    with pytest.raises(UsageError, match="no kernel image is available; use auto or cpu"):
        device.choose_device("cuda")
