"""cvt between every pair of types."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from exact import FORMATS, ROUNDINGS, Want, clamp, extend, pack, round_to_integer
from instructions import Case, sweep, width

INTEGERS = [f"{sign}{n}" for n in (8, 16, 32, 64) for sign in "us"]
FLOATS = ["f16", "bf16", "f32", "f64"]


def register(t: str) -> str:
    """An 8-bit operand lives in a wider register: a source is cut, and a result is extended."""
    return t[0] + "16" if width(t) == 8 else t


def narrow(value: int, t: str) -> int:
    return extend(value, width(t), t[0] == "s")


def between_integers(to: str, source: str, sat: str) -> Case:
    def reference(a: int) -> int:
        a = narrow(a, source)
        return clamp(a, width(to), to[0] == "s") if sat else narrow(a, to)

    return sweep(f"cvt{sat}.{to}.{source}", f"{register(to)} <- {register(source)}", reference)


def can_overflow(to: str, source: str) -> bool:
    extremes = [clamp(limit, width(source), source[0] == "s") for limit in (-(2**64), 2**64)]
    return any(narrow(value, to) != value for value in extremes)


def from_integer(to: str, source: str, modifiers: str) -> Case:
    return sweep(
        f"cvt{modifiers}.{to}.{source}",
        f"{to} <- {register(source)}",
        lambda a: FORMATS[to].result(Fraction(narrow(a, source)), modifiers),
    )


def to_integer(to: str, source: str, mode: str, extra: str = "") -> Case:
    def reference(a: float) -> int | None:
        if math.isnan(a):
            if source != "f64" and width(to) < 64:
                return 0
            return 1 << (width(to) - 1) if width(to) >= 32 else None
        a = FORMATS[source].flush(a, ".ftz" in extra)
        return clamp(round_to_integer(max(-1e30, min(a, 1e30)), mode), width(to), to[0] == "s")

    return sweep(f"cvt.{mode}i{extra}.{to}.{source}", f"{register(to)} <- {source}", reference)


def between_floats(to: str, source: str, modifiers: str) -> Case:
    """.ftz applies only to the side that is f32."""
    integral = next((mode for mode in ROUNDINGS if f".{mode}i" in modifiers), None)

    def reference(a: float) -> Want:
        a = FORMATS[source].flush(a, ".ftz" in modifiers and source == "f32")
        if integral and math.isfinite(a):
            a = math.copysign(round_to_integer(a, integral), a)
        return FORMATS[to].result(a, modifiers if to == "f32" else modifiers.replace(".ftz", ""))

    return sweep(f"cvt{modifiers}.{to}.{source}", f"{to} <- {source}", reference)


def to_pair(to: str, source: str, modifiers: str) -> Case:
    def reference(high: float, low: float) -> Want:
        return pack(width(to), FORMATS[to].result(low, modifiers), FORMATS[to].result(high, modifiers))

    opcode = f"cvt{modifiers}.{to}x2.{source}"
    if source == "f32":
        return sweep(opcode, f"{to}x2 <- f32 f32", reference)
    return sweep(opcode, f"{to}x2 <- {source}", lambda pair: reference(pair[1], pair[0]))


def from_bytes(source: str, modifiers: str) -> Case:
    return sweep(
        f"cvt{modifiers}.f16x2.{source}x2",
        f"f16x2 <- {source}x2",
        lambda pair: pack(16, *(FORMATS["f16"].result(value, modifiers) for value in pair)),
    )


def to_tf32(modifiers: str) -> Case:
    """The manual leaves the layout of tf32 open, beyond that it is an f32 with at least 10 bits of fraction."""
    return sweep(
        f"cvt{modifiers}.tf32.f32 $0, $1; shr.b32 $0, $0, 13;",
        "b32 <- f32",
        lambda a: None if math.isnan(a) else FORMATS["tf32"].result(a, modifiers),
    )


def pack_integers(to: str) -> Case:
    n = int(to[1:])

    def reference(a: int, b: int, c: int = 0) -> int:
        high, low = (clamp(value, n, to[0] == "s") % (1 << n) for value in (a, b))
        return (c << n | high) << n | low

    if n == 16:
        return sweep(f"cvt.pack.sat.{to}.s32", "u32 <- s32 s32", reference)
    return sweep(f"cvt.pack.sat.{to}.s32.b32", "u32 <- s32 s32 b32", reference)


def with_integers() -> Iterator[Case]:
    for to, source in itertools.product(INTEGERS, repeat=2):
        yield between_integers(to, source, "")
        if can_overflow(to, source):
            yield between_integers(to, source, ".sat")
    for integer, real in itertools.product(INTEGERS, FLOATS):
        if real == "bf16" and width(integer) == 8:
            continue
        # Every mode where it can matter most; the narrow types share their code with the wide ones.
        for mode in ROUNDINGS if width(integer) >= 32 else ("rn", "rm"):
            yield from_integer(real, integer, f".{mode}")
            yield to_integer(integer, real, mode)
    for mode in ("rm", "rp"):
        yield to_integer("s32", "f32", mode, ".ftz")
        yield to_integer("u64", "f32", mode, ".ftz.sat")
    yield from (from_integer(real, "s32", ".rn.sat") for real in ("f16", "f32", "f64"))
    yield from map(pack_integers, ["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])


def cases() -> Iterator[Case]:
    yield from with_integers()
    for to, source in itertools.product(FLOATS, repeat=2):
        if to == source:
            roundings = ["", *(f".{mode}i" for mode in ROUNDINGS)]
        else:
            roundings = [f".{mode}" for mode in ROUNDINGS] if width(to) <= width(source) else [""]
        ftz = ["", ".ftz"] if "f32" in (to, source) else [""]
        sat = [""] if "bf16" in (to, source) else ["", ".sat"]
        for words in itertools.product(roundings, ftz, sat):
            yield between_floats(to, source, "".join(words))
    for to, mode, relu, finite in itertools.product(["f16", "bf16"], [".rn", ".rz"], ["", ".relu"], ["", ".satfinite"]):
        yield to_pair(to, "f32", mode + relu + finite)
        if relu or finite:
            yield between_floats(to, "f32", mode + relu + finite)
    for byte, relu in itertools.product(["e4m3", "e5m2"], ["", ".relu"]):
        yield to_pair(byte, "f32", f".rn.satfinite{relu}")
        yield to_pair(byte, "f16x2", f".rn.satfinite{relu}")
        yield from_bytes(byte, f".rn{relu}")
    yield from map(to_tf32, [".rna", ".rna.satfinite", ".rn", ".rz", ".rn.relu", ".rz.satfinite"])
