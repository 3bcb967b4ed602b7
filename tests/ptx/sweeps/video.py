"""Scalar and SIMD video instructions. Their spellings are too many to list, so a seeded choice is tried."""

import operator
import random
from collections.abc import Callable, Iterator

from exact import clamp, extend
from instructions import Case, sweep

from sweeps.compare import ORDERED

PARTS = ["", ".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
SECONDARY: dict[str, Callable[[int, int], int]] = {".add": operator.add, ".min": min, ".max": max}
COMMON: dict[str, Callable[[int, int], int]] = {
    "vadd": operator.add,
    "vsub": operator.sub,
    "vabsdiff": lambda a, b: abs(a - b),
    "vmin": min,
    "vmax": max,
}
THREE = "u32 <- u32 u32 u32"


def span(part: str) -> tuple[int, int]:
    """The position and width of a selected byte or half-word."""
    size = {"": 32, ".b": 8, ".h": 16}[part[:2]]
    return size * int(part[2:] or 0), size


def select(value: int, part: str, sign: str) -> int:
    position, size = span(part)
    return extend(value >> position, size, sign == "s")


def merge(into: int, value: int, position: int, size: int) -> int:
    mask = ((1 << size) - 1) << position
    return into & ~mask | value << position & mask


def scalar(name: str, form: str, rng: random.Random) -> Case:
    """The form is plain, merge or a secondary operation."""
    d, a, b = rng.choices("us", k=3)
    a_part, b_part = rng.choices(PARTS, k=2)
    d_part = rng.choice(PARTS[1:]) if form == "merge" else ""
    sat = rng.choice(["", ".sat"])
    suffix = ""
    operation: Callable[[int, int], int]
    if name == "vset":
        test = rng.choice(list(ORDERED))
        d, sat, suffix, operation = "u", "", f".{test}", ORDERED[test]
    elif name in ("vshl", "vshr"):
        b, suffix = "u", rng.choice([".clamp", ".wrap"])
        shift = operator.lshift if name == "vshl" else operator.rshift

        def operation(x: int, y: int) -> int:
            return int(shift(x, min(y, 32) if suffix == ".clamp" else y % 32))
    else:
        operation = COMMON[name]

    def reference(x: int, y: int, z: int = 0) -> int | None:
        value = operation(select(x, a_part, a), select(y, b_part, b))
        if abs(value) >= 2**33:
            return None  # The manual's intermediate value has 34 bits.
        value = clamp(value, span(d_part)[1], d == "s") if sat else value
        if form in SECONDARY:
            return SECONDARY[form](value, select(z, "", d))
        return merge(z, value, *span(d_part))

    types = f".{a}32.{b}32" if name == "vset" else f".{d}32.{a}32.{b}32"
    opcode = name + types + sat + suffix + (form if form in SECONDARY else "")
    operands = f"$0{d_part}, $1{a_part}, $2{b_part}"
    if form == "plain":
        return sweep(f"{opcode} {operands};", "u32 <- u32 u32", reference)
    return sweep(f"{opcode} {operands}, $3;", THREE, reference)


def multiply_add(variant: str, rng: random.Random) -> Case:
    a, b = rng.choices("us", k=2)
    a_part, b_part = rng.choices(PARTS[1:], k=2)
    sat, scale = rng.choice(["", ".sat"]), rng.choice([0, 7, 15])
    is_signed = "s" in (a, b) or variant in ("-ab", "-c")

    def reference(x: int, y: int, z: int) -> int | None:
        if z >= 2**31 and (a, b) == ("u", "u"):
            return None  # The manual's text and its pseudocode extend such an addend differently.
        product, addend = select(x, a_part, a) * select(y, b_part, b), extend(z, 32, True)
        total = (-product if variant == "-ab" else product) + (-addend if variant == "-c" else addend)
        value = (total + (variant == ".po")) >> scale
        return clamp(value, 32, is_signed) if sat else value

    modifiers = (".po" if variant == ".po" else "") + sat + (f".shr{scale}" if scale else "")
    operands = f"$0, {'-' * (variant == '-ab')}$1{a_part}, $2{b_part}, {'-' * (variant == '-c')}$3"
    return sweep(f"vmad.{'us'[is_signed]}32.{a}32.{b}32{modifiers} {operands};", THREE, reference)


def average(a: int, b: int) -> int:
    return (a + b + (a + b >= 0)) >> 1


def simd(name: str, lanes: int, modifier: str, shuffled: bool, rng: random.Random) -> Case:
    d, a, b = rng.choices("us", k=3)
    size, letter = 32 // lanes, ".h" if lanes == 2 else ".b"
    sources = rng.choices(range(2 * lanes), k=2 * lanes) if shuffled else list(range(2 * lanes))
    written = sorted(rng.sample(range(lanes), rng.randint(1, lanes) if shuffled else lanes))
    test = rng.choice(list(ORDERED))
    operation = ORDERED[test] if name == "vset" else average if name == "vavrg" else COMMON[name]

    def reference(x: int, y: int, z: int) -> int:
        both = y << 32 | x
        for i in written:
            first = extend(both >> size * sources[i], size, a == "s")
            value = operation(first, extend(both >> size * sources[lanes + i], size, b == "s"))
            value = clamp(value, size, d == "s") if modifier == ".sat" else value
            z = z + value if modifier == ".add" else merge(z, value, size * i, size)
        return z

    def selector(indices: list[int]) -> str:
        return letter + "".join(map(str, reversed(indices))) if shuffled else ""

    types = f".{a}32.{b}32.{test}" if name == "vset" else f".{d}32.{a}32.{b}32"
    operands = f"$0{selector(written)}, $1{selector(sources[:lanes])}, $2{selector(sources[lanes:])}, $3"
    return sweep(f"{name}{lanes}{types}{modifier} {operands};", THREE, reference)


def cases() -> Iterator[Case]:
    rng = random.Random(1)
    for name in [*COMMON, "vshl", "vshr", "vset"]:
        yield from (scalar(name, form, rng) for form in ["plain", "plain", "merge", *SECONDARY])
    yield from (multiply_add(variant, rng) for variant in ["", ".po", "-ab", "-c"] * 3)
    for name in [*COMMON, "vavrg", "vset"]:
        for lanes in (2, 4):
            for modifier in ["", ".add"] if name == "vset" else ["", ".sat", ".add"]:
                yield simd(name, lanes, modifier, rng.random() < 0.5, rng)
