"""What the compiled INT8 stream costs in accuracy, on State Farm's test drivers.

python benchmarks/cabin_int8.py WORK_FOLDER

WORK_FOLDER is that of cabin_accuracy.py, whose models with attention are too small to be given INT8 and are forced into
it here. One of the paper's size is also trained, in stages that a CPU can afford.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import data_folder, save

import roadtell
from roadtell.cabin.compile import compile_network
from roadtell.cabin.networks import load_cabin_network
from roadtell.cabin.streams import Networks, WindowStream
from roadtell.datasets.cabin.sources import read_clips
from roadtell.training.cabin.figures import mean_class_accuracy
from roadtell.training.cabin.footage import load_footage
from roadtell.training.cabin.int8 import calibrate

STAGES = {
    "wide": {"width": 2, "epochs": 3, "still": 0},
    "large": {"size": 224, "frames": 4, "epochs": 1, "batch_size": 16, "still": 0},
    "paper": {"size": 224, "frames": 64, "epochs": 1, "recipe": "paper", "batch_size": 4, "learning_rate": 0.002},
}


def paper_sized(work: Path, data: Path) -> Path:
    start = None
    for name, options in STAGES.items():
        if not (work / name / "config.json").exists():
            roadtell.train("a2stnet", data, work / name, start_from=start, **options)
        start = work / name
    return work / name


def compare(folder: Path, data: Path) -> dict[str, float]:
    """On every full window of the streams. In float32 the stream equals the definition, which tests hold."""
    model, network, clips = roadtell.load_model(folder), load_cabin_network(folder), read_clips(data).clips
    framing = model.framing
    train, test = (load_footage([one for one in clips if one.part == part], framing)[0] for part in ("train", "test"))
    scores, truth = [], []
    for limits, drifts in ((None, ()), calibrate(network, train)):
        with tempfile.TemporaryDirectory() as compiled:
            compile_network(network, framing, limits, Path(compiled), drifts)
            networks, own, truth = Networks.compiled(Path(compiled), framing), [], []
            for one in test:
                stream, times_s = WindowStream(networks), np.arange(0, one.duration_s, 1 / framing.rate_hz)
                rows = one.reel.index[:-1, 0].searchsorted(times_s, "right") - 1
                for number, picture in enumerate(one.reel.pictures(rows)):
                    if stream.add(framing.fit(picture)) and number >= framing.frames - 1:
                        own.append(stream.scores())
                        truth.append(model.labels.index(one.clip.label))
        scores.append(np.array(own))
    before, after = (round(mean_class_accuracy(np.array(truth), one.argmax(1)), 4) for one in scores)
    agreement = round(float((scores[0].argmax(1) == scores[1].argmax(1)).mean()), 4)
    return {"windows": len(truth), "float32": before, "int8": after, "agreement": agreement}


if __name__ == "__main__":
    root, sequences = Path(sys.argv[1]), data_folder() / "cabin" / "statefarm_sequences"
    folders = [*sorted(root.glob("attention-2?")), paper_sized(root, sequences)]
    save("cabin_int8", {folder.name: compare(folder, sequences) for folder in folders})
