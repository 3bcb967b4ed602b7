"""An instruction case is PTX text with rows of inputs and results, read from a .cases file or made by a sweep."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from exact import ANYTHING, FORMATS, Format, Want, extend

SWEEP_ROWS = 384

Row = tuple[tuple[int, ...], tuple[Want, ...]]
# Takes an int, a float or a (low, high) pair for each input. None means that the manual leaves the result open.
Reference = Callable[..., Want | tuple[Want, ...] | None]


@dataclass(frozen=True)
class Case:
    text: str  # $0, $1 and so on are the outputs, then the inputs.
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    rows: list[Row]


@functools.cache
def width(kind: str) -> int:
    """A kind is a PTX type, pred, or `amount`: a u32 that is mostly a small bit count."""
    if kind.endswith("x2"):
        return 2 * width(kind[:-2])
    if kind in FORMATS:
        return FORMATS[kind].width
    return {"pred": 1, "amount": 32}.get(kind) or int(kind[1:])


def decode(kind: str, bits: int) -> object:
    if kind.endswith("x2"):
        high, low = divmod(bits, 1 << width(kind[:-2]))
        return decode(kind[:-2], low), decode(kind[:-2], high)
    return FORMATS[kind].decode(bits) if kind in FORMATS else extend(bits, width(kind), kind[0] == "s")


def float_edges(form: Format) -> list[int]:
    normal, one = 1 << form.fraction_bits, form.bias << form.fraction_bits
    both_signs = [0, 1, one, form.largest, form.infinity]
    return [bits | sign for bits in both_signs for sign in (0, form.sign)] + [
        form.sign - 1,
        normal - 1,
        normal,
        one - 1,
        one + 1,
        one + normal + normal // 2,
    ]


@functools.cache
def edges(kind: str) -> list[int]:
    """At most 16 values, of which a sweep tries every pair."""
    if kind.endswith("x2"):
        parts = edges(kind[:-2])
        return [low | high << width(kind[:-2]) for low, high in zip(parts, parts[5:] + parts[:5], strict=True)]
    if kind in FORMATS:
        return float_edges(FORMATS[kind])
    if kind == "pred":
        return [0, 1]
    if kind == "amount":
        return [0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 257, 0xFFFFFFFF]
    top, half = 1 << width(kind), 1 << width(kind) // 2
    values = [0, 1, 2, 3, 7, -1, -2, -7, top // 2, top // 2 - 1, top // 2 + 1, half, half - 1, -half, top // 3]
    return [value % top for value in [*values, top // 255 * 128]]


def random_bits(kind: str, rng: random.Random) -> int:
    if kind.endswith("x2"):
        return random_bits(kind[:-2], rng) | random_bits(kind[:-2], rng) << width(kind[:-2])
    if kind == "amount":
        return rng.randrange(70)
    bits = rng.getrandbits(width(kind))
    if rng.random() < 0.15:
        return bits
    if kind not in FORMATS:
        # Short runs of significant bits, of either sign, meet small limits and ties in conversions.
        length = rng.randint(1, width(kind))
        value = (bits % (1 << length) | 1) << rng.choice([0, rng.randint(0, width(kind) - length)])
        return rng.choice([value, -value]) % (1 << width(kind))
    # Exponents gather where this format, a narrower one or an integer type has a limit. Short fractions make ties.
    form = FORMATS[kind]
    centre = rng.choice([0, 0, 0, 0, 2, 7, 15, 31, 63, 127, -8, -15, -24, -126, -148, -form.bias])
    exponent = min(max(form.bias + centre + rng.randint(-2, 2), 0), 2 * form.bias)
    ties = [kept for kept in (3, 4, 8, 11, 24) if kept < form.fraction_bits]
    kept = rng.choice([form.fraction_bits, rng.randint(1, form.fraction_bits), rng.choice(ties or [1])])
    fraction = (rng.getrandbits(kept) | rng.choice([0, 1, 1])) << (form.fraction_bits - kept)
    return bits & form.sign | exponent << form.fraction_bits | fraction


@functools.cache
def sweep_inputs(kinds: tuple[str, ...]) -> list[tuple[tuple[int, ...], list[object]]]:
    rng = random.Random(" ".join(kinds))
    pairs = itertools.product(*map(edges, kinds[:2]))
    rows = [(*pair, *(rng.choice(edges(kind)) for kind in kinds[2:])) for pair in pairs]
    while len(rows) < SWEEP_ROWS:
        rows.append(tuple(random_bits(kind, rng) for kind in kinds))
    return [(row, list(map(decode, kinds, row))) for row in rows]


def split_signature(signature: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    outputs, inputs = signature.split("<-")
    return tuple(outputs.split()), tuple(inputs.split())


def sweep(text: str, signature: str, reference: Reference) -> Case:
    """Tries edge and random values. A bare opcode gets its operands in the order of the signature."""
    outputs, inputs = split_signature(signature)
    if "$" not in text:
        text += " " + ", ".join(f"${i}" for i in range(len(outputs) + len(inputs))) + ";"
    masks = [(1 << width(kind)) - 1 for kind in outputs]
    rows: list[Row] = []
    for bits, values in sweep_inputs(inputs):
        result = reference(*values)
        if result is not None:
            wants = zip(result if isinstance(result, tuple) else (result,), masks, strict=True)
            rows.append((bits, tuple(want & mask if isinstance(want, int) else want for want, mask in wants)))
    assert len(rows) >= 8, f"{text} has too few defined results"
    return Case(text, outputs, inputs, rows)


def literal(kind: str, word: str) -> int:
    if kind in FORMATS and not word.startswith("0x"):
        return FORMATS[kind].sign - 1 if word == "nan" else FORMATS[kind].encode(float(word))
    return int(word, 0) % (1 << width(kind))


def wanted(kind: str, word: str) -> Want:
    return ANYTHING if word == "_" else FORMATS[kind].nan if word == "nan" else literal(kind, word)


def read_cases(path: Path) -> Iterator[Case]:
    """Reads `OUTPUTS <- INPUTS : TEXT` lines, each followed by indented `inputs -> outputs` rows."""
    text = path.read_text().replace("\\\n", " ")
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    starts = [i for i, line in enumerate(lines) if not line[0].isspace()]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        signature, body = lines[start].split(":", 1)
        outputs, inputs = split_signature(signature)
        rows: list[Row] = []
        for line in lines[start + 1 : end]:
            given, results = (side.split() for side in line.split("#")[0].split("->"))
            assert (len(given), len(results)) == (len(inputs), len(outputs)), f"{path}: {line}"
            rows.append((tuple(map(literal, inputs, given)), tuple(map(wanted, outputs, results))))
        yield Case(" ".join(body.split()), outputs, inputs, rows)
