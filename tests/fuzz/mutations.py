"""Seeded damage to a sound file. Set ROADTELL_FUZZ_TIMES to 100, say, for a campaign that is so many times as long."""

import json
import os
import random
import re
from math import inf, nan

TIMES = int(os.environ.get("ROADTELL_FUZZ_TIMES", "1"))

_NUMBERS = ["", "0", "-1", "-0", "nan", "inf", "-inf", "1e308", "-1e308", "1e-320", "0.5", "1_0", "٣", "²", "9999"]
_NUMBERS += [str(2**31), str(2**63), "9" * 400, "9" * 5000, "1e" + "9" * 30]
_TEXTS = ['"', "'", "\0", "\r", "\n", ",", ";", "#", "<", "&", "[", "{", "\\", "/", "..", "\ufeff", "é", "x" * 300]
_VALUES = [None, True, False, 0, -1, 1, 0.5, 1e-320, 10**9, 2**63, 10**400, 1e308, nan, inf, -inf]
_VALUES += ["", " ", "ab", "1", "../a", "\0", "\ud800", "x" * 300, [], [0], [nan, nan], ["a", "a"], [[]], {}, {"a": 1}]


def mutants(sample, count):
    """Each has one to three faults. A JSON file mostly stays JSON, so that the fault gets past its decoder."""
    chance = random.Random(sample[:20])
    for _ in range(count * TIMES):
        content, faults = sample, chance.choice([1, 1, 2, 3])
        if sample.startswith(b"{") and chance.random() < 0.8:
            document = json.loads(sample)
            for _ in range(faults):
                _change_value(document, chance)
            yield json.dumps(document).encode()
            continue
        for _ in range(faults):
            content = chance.choice(_FAULTS)(content, chance) if content else content
        yield content


def _change_value(place, chance):
    while place:
        key = chance.choice(list(place) if isinstance(place, dict) else range(len(place)))
        if isinstance(place[key], dict | list) and place[key] and chance.random() < 0.7:
            place = place[key]
            continue
        if (draw := chance.random()) < 0.1:
            del place[key]
        elif draw < 0.2 and isinstance(place, list):
            place[key] = chance.choice(place)
        else:
            place[key] = json.loads(json.dumps(chance.choice(_VALUES)))
        return


def _cut(content, chance):
    at = chance.randrange(len(content))
    return chance.choice([content[:at], content[at:], content[:at].ljust(len(content), b"\0")])


def _flip(content, chance):
    at = chance.randrange(len(content))
    return content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]


def _insert(content, chance):
    at = chance.randrange(len(content))
    return content[:at] + chance.choice(_TEXTS).encode() + content[at:]


def _number(content, chance):
    if not (numbers := list(re.finditer(rb"\d+(?:\.\d+)?", content))):
        return content
    found = chance.choice(numbers)
    return content[: found.start()] + chance.choice(_NUMBERS).encode() + content[found.end() :]


def _shuffle(content, chance):
    """Swaps, repeats or drops lines, fields or elements."""
    pieces = re.split(chance.choice([rb"(?<=\n)", rb"(?<=[,\n_])", rb"(?<=>)", rb"(?<=[ =])"]), content)
    one, other = (chance.randrange(len(pieces)) for _ in range(2))
    swapped, repeated = (pieces[other], pieces[one]), (2 * pieces[one], pieces[other])
    pieces[one], pieces[other] = chance.choice([swapped, repeated, (b"", pieces[other])])
    return b"".join(pieces)


_FAULTS = (_cut, _flip, _insert, _number, _number, _number, _shuffle, _shuffle)
