"""Figures quoted from Saleh, Mihaita, Yu and Chen: means over Drive&Act's three splits, in near infrared."""

_ROWS = {  # mean per-class accuracy on val and test, parameters and multiply-adds
    "A²STNet": (0.7888, 0.7245, 6_640_000, 8_440_000_000),
    "A²STNet without attention": (0.7640, 0.6941, None, None),
    "BPAI-Net": (None, 0.6783, 13_200_000, 112_500_000_000),
    "CTA-Net": (0.7242, 0.6525, None, None),
    "I3D (Inception)": (0.6957, 0.6364, 12_700_000, 111_300_000_000),
    "TSM": (None, 0.6177, 24_300_000, 32_900_000_000),
    "X3D-L": (0.6289, 0.5571, 6_080_000, 18_370_000_000),
    "Three-Stream": (0.5567, 0.4695, None, None),
    "P3D ResNet": (0.5504, 0.4532, 65_700_000, 145_600_000_000),
    "C3D": (0.4954, 0.4341, 78_100_000, 33_160_000_000),
}
FIGURES = {
    name: dict(zip(("val", "test", "parameters", "multiply_adds"), row, strict=True)) for name, row in _ROWS.items()
}
