"""Matching a model's labels to those of data that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from roadtell.arrays import Floats
from roadtell.cabin.labels import meanings
from roadtell.datasets.names import word_key
from roadtell.datasets.tables import named_rows, row_error
from roadtell.errors import RoadtellError

COMMON = "common"


@dataclass(frozen=True)
class SharedClasses:
    """Labels that the map joins are one class. A model's label that it leaves out can still be wrongly predicted."""

    names: list[str]
    of_data: dict[str, int]  # only for labels that the model has a match for
    of_model: Floats  # (the model's labels, classes), which sums their scores


def shared_classes(data: Sequence[str], model: Sequence[str], label_map: str | None) -> SharedClasses:
    """By a CSV of data_label,model_label, by what known labels mean, or else by name."""
    common = meanings(data) if label_map == COMMON else {}
    if label_map is None or label_map == COMMON:
        known = meanings(model) if label_map else {}
        pairs = [(theirs, ours) for theirs in common for ours in known if common[theirs] == known[ours]]
    else:
        pairs = _listed(Path(label_map), data, model)
    by_name, listed = {word_key(label): label for label in model}, dict(pairs)
    pairs += [(one, by_name[word_key(one)]) for one in data if one not in listed and word_key(one) in by_name]
    pairs = [(theirs, ours) for theirs, ours in pairs if ours]
    if not pairs:
        raise RoadtellError(
            f"the model's labels, such as {model[0]}, match none of the data's, such as {data[0]}; "
            f"give --label-map a CSV of data_label,model_label{'' if label_map else f', or {COMMON}'}"
        )
    joined = DisjointSet([*(("model", label) for label in model), *(("data", label) for label, _ in pairs)])
    for theirs, ours in pairs:
        joined.merge(("data", theirs), ("model", ours))
    roots = list(dict.fromkeys(joined["model", label] for label in model))
    of_data = {label: roots.index(joined["data", label]) for label, _ in pairs}
    columns = [roots.index(joined["model", label]) for label in model]
    names = []
    for column in range(len(roots)):
        own = [label for label, place in zip(model, columns, strict=True) if place == column]
        meaning = next((common[label] for label, place in of_data.items() if place == column and label in common), None)
        names.append(meaning or " + ".join(own))
    return SharedClasses(names, of_data, np.eye(len(roots))[columns])


def _listed(path: Path, data: Sequence[str], model: Sequence[str]) -> list[tuple[str, str]]:
    """An empty model label leaves the data's out."""
    theirs, ours = ({word_key(label): label for label in labels} for labels in (data, model))
    pairs = []
    for line, (data_label, model_label) in named_rows(path, ("data_label", "model_label")):
        if word_key(data_label) not in theirs:
            raise row_error(path, line, f"the data has no {data_label[:60]!r}; it has {', '.join(data)}")
        if word_key(model_label) and word_key(model_label) not in ours:
            raise row_error(path, line, f"the model has no {model_label[:60]!r}; it has {', '.join(model)}")
        pairs.append((theirs[word_key(data_label)], ours.get(word_key(model_label), "")))
    return pairs
