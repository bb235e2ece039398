"""Figures quoted from Aechtner, Wilbik and Popa, measured by them on real METEOR with a random 80/20 split."""

from typing import Any

_LABELS = ("background", "overtaking", "lane_change", "wrong_lane", "cutting")


def _model(overall: tuple[float, ...], *by_label: tuple[float, ...]) -> dict[str, Any]:
    """From its Tables 1 and 5. It gives no mean AP, so that is averaged from the latter."""
    rows = [dict(zip(("f1", "recall", "precision", "ap"), row, strict=True)) for row in by_label]
    return {
        **dict(zip(("roc_auc", "f1", "precision", "recall"), overall, strict=True)),
        "mean_ap": round(sum(row["ap"] for row in rows) / len(rows), 3),
        "labels": dict(zip(_LABELS, rows, strict=True)),
    }


FIGURES = {
    "oadtr": _model(
        (0.668, 0.671, 0.686, 0.659),
        (0.799, 0.795, 0.803, 0.858),
        (0.540, 0.505, 0.579, 0.542),
        (0.112, 0.091, 0.146, 0.107),
        (0.036, 0.030, 0.044, 0.046),
        (0.017, 0.014, 0.023, 0.012),
    ),
    "hybrid": _model(
        (0.661, 0.658, 0.685, 0.633),
        (0.777, 0.754, 0.802, 0.849),
        (0.532, 0.493, 0.578, 0.546),
        (0.138, 0.142, 0.133, 0.100),
        (0.076, 0.091, 0.065, 0.041),
        (0.000, 0.000, 0.000, 0.077),
    ),
    "colar": _model(
        (0.613, 0.682, 0.688, 0.688),
        (0.790, 0.753, 0.832, 0.875),
        (0.581, 0.682, 0.507, 0.574),
        (0.200, 0.314, 0.147, 0.125),
        (0.054, 0.061, 0.048, 0.045),
        (0.041, 0.044, 0.039, 0.029),
    ),
}

# Its Tables 6 to 9, for OadTR: each value of a setting, with ROC-AUC, F1, precision, recall and mean AP.
ABLATION_METRICS = ("roc_auc", "f1", "precision", "recall", "mean_ap")
ABLATIONS: dict[str, dict[float, tuple[float, ...]]] = {
    "decoder_layers": {
        3: (0.690, 0.676, 0.676, 0.699, 0.303),
        4: (0.697, 0.679, 0.678, 0.707, 0.307),
        5: (0.686, 0.644, 0.673, 0.664, 0.296),
        6: (0.691, 0.666, 0.675, 0.691, 0.301),
    },
    "encoder_layers": {
        2: (0.695, 0.679, 0.676, 0.709, 0.316),
        3: (0.693, 0.671, 0.678, 0.693, 0.305),
        4: (0.698, 0.675, 0.679, 0.700, 0.305),
        5: (0.700, 0.651, 0.685, 0.671, 0.302),
    },
    "dropout": {
        0.1: (0.702, 0.662, 0.684, 0.681, 0.312),
        0.2: (0.698, 0.666, 0.681, 0.687, 0.309),
        0.3: (0.694, 0.667, 0.676, 0.689, 0.311),
        0.4: (0.690, 0.676, 0.676, 0.699, 0.303),
        0.5: (0.701, 0.682, 0.681, 0.711, 0.309),
    },
    "hidden_width": {
        128: (0.680, 0.657, 0.668, 0.679, 0.306),
        256: (0.682, 0.658, 0.670, 0.677, 0.305),
        512: (0.690, 0.676, 0.676, 0.699, 0.303),
        1024: (0.691, 0.674, 0.674, 0.699, 0.305),
    },
}
