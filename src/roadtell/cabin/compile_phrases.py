"""Runs SigLIP's text tower over a set of phrases. Runs once for each set."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn import functional

from roadtell.cabin.encoder import PHRASES_FILE
from roadtell.errors import RoadtellError
from roadtell.runtime.building import builder_main
from roadtell.runtime.download import model_folder
from roadtell.runtime.hub import load_siglip

_BATCH = 16


@torch.no_grad()
def build(request: str, folder: Path) -> None:
    source, phrases, templates = json.loads(request)
    print(f"Reading {len(phrases)} descriptions for the cabin model. This happens once.", file=sys.stderr)
    tower = load_siglip(files := model_folder(source), "Text")
    try:
        tokenizer = Tokenizer.from_file(str(files / "tokenizer.json"))
    except Exception as error:  # it raises nothing narrower
        raise RoadtellError(f"{files / 'tokenizer.json'}: missing or damaged") from error
    # SigLIP reads its last position, and was trained with every text padded out to it.
    length = tower.config.max_position_embeddings
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id("</s>"), length=length)
    texts = [template.replace("{}", phrase) for phrase in phrases for template in templates]
    ids = torch.tensor([text.ids for text in tokenizer.encode_batch(texts)])
    points = functional.normalize(torch.cat([tower(input_ids=batch).pooler_output for batch in ids.split(_BATCH)]))
    np.save(folder / PHRASES_FILE, functional.normalize(points.unflatten(0, (len(phrases), -1)).mean(1)).numpy())


if __name__ == "__main__":
    builder_main(build)
