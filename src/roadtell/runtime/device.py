"""Choosing between the CPU and a GPU."""

import ctypes
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Literal

from roadtell.arguments import check_choice
from roadtell.errors import UsageError

Device = Literal["cpu", "cuda"]
DEVICES = ("auto", "cpu", "cuda")


def choose_device(name: str) -> Device:
    """`auto` is CUDA if a small network runs on it."""
    check_choice("device", name, DEVICES)
    if name == "cpu":
        return "cpu"
    if (problem := _cuda_problem()) and name == "cuda":
        raise UsageError(f"device 'cuda' was asked for, but there is no GPU to use: {problem}; use auto or cpu")
    return "cpu" if problem else "cuda"


@cache
def _cuda_problem() -> str | None:
    # These spare most machines the seconds that it takes to import torch.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    if find_spec("torch") is None:
        return "a GPU needs roadtell's `torch` extra"
    if version("torch").endswith("+cpu"):
        return "this build of torch is for the CPU alone"
    from roadtell.runtime.gpu import trial_problem

    return trial_problem()
