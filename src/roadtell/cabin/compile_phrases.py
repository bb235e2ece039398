"""Runs SigLIP's text tower over a set of phrases. Runs once for each set."""

import json
import sys
from pathlib import Path

import numpy as np
import openvino as ov
from tokenizers import Tokenizer

from roadtell.cabin.compile_encoder import tower
from roadtell.cabin.encoder import PHRASES_FILE
from roadtell.errors import RoadtellError
from roadtell.runtime.download import model_file
from roadtell.runtime.network import IN_FLOAT32


def build(request: str, folder: Path) -> None:
    source, phrases, templates = json.loads(request)
    print(f"Reading {len(phrases)} descriptions for the cabin model. This happens once.", file=sys.stderr)
    encode = ov.Core().compile_model(tower(source, "text"), "CPU", IN_FLOAT32)
    path = model_file(source, "tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # it raises nothing narrower
        raise RoadtellError(f"{path}: missing or damaged") from error
    # SigLIP reads its last position, and was trained with every text padded out to it.
    batch, length = encode.input().shape
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id("</s>"), length=length)
    texts = [template.replace("{}", phrase) for phrase in phrases for template in templates]
    ids = np.array([text.ids for text in tokenizer.encode_batch(texts + [""] * (-len(texts) % batch))], np.int64)
    points = np.concatenate([encode(some)[0] for some in ids.reshape(-1, batch, length)])[: len(texts)]
    means = points.reshape(len(phrases), len(templates), -1).mean(1)
    np.save(folder / PHRASES_FILE, means / np.linalg.norm(means, axis=1, keepdims=True))
