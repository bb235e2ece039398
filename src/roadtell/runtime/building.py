"""What the processes that compile a model have in common."""

import sys
from importlib import import_module
from pathlib import Path

import openvino as ov

from roadtell.errors import RoadtellError, naming_the_torch_extra
from roadtell.runtime.cache import BUILD_REFUSED
from roadtell.runtime.network import NETWORK_FILE


def save_network(network: ov.Model, folder: Path, name: str = NETWORK_FILE) -> None:
    ov.save_model(network, folder / name, compress_to_fp16=False)


def main(builder_module: str, source: str, folder: str) -> None:
    """The other end of `cache.built_once`."""
    try:
        with naming_the_torch_extra():
            import_module(builder_module).build(source, Path(folder))
    except RoadtellError as error:
        print(error)
        sys.exit(BUILD_REFUSED)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(*sys.argv[1:])
