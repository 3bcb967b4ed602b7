"""Floating-point arithmetic in every format, scalar and packed, with every modifier."""

import itertools
import math
from collections.abc import Callable, Iterator

import exact
from exact import ANYTHING, FORMATS, ROUNDINGS, Real, Want, pack
from instructions import Case, sweep, width

DIRECTED = [f".{mode}" for mode in ROUNDINGS]
ARITHMETIC: dict[str, tuple[int, Callable[..., Real]]] = {
    "add": (2, lambda m, a, b: exact.fma(a, 1.0, b, m)),
    "sub": (2, lambda m, a, b: exact.fma(a, 1.0, -b, m)),
    "mul": (2, lambda m, a, b: exact.multiply(a, b)),
    "fma": (3, lambda m, a, b, c: exact.fma(a, b, c, m)),
    "mad": (3, lambda m, a, b, c: exact.fma(a, b, c, m)),
    "div": (2, lambda m, a, b: exact.divide(a, b)),
    "rcp": (1, lambda m, a: exact.divide(1.0, a)),
    "sqrt": (1, lambda m, a: exact.square_root(a)),
    "abs": (1, lambda m, a: abs(a)),
    "neg": (1, lambda m, a: -a),
}


def spellings(*choices: list[str]) -> list[str]:
    return ["".join(words) for words in itertools.product(*choices)]


def elementwise(opcode: str, t: str, arity: int, reference: Callable[..., Want | None]) -> Case:
    """Applies a scalar reference to each half of a packed type, after flushing the inputs of a .ftz instruction."""
    element = t.removesuffix("x2")

    def scalar(*values: float) -> Want | None:
        return reference(*(FORMATS[element].flush(value, ".ftz" in opcode) for value in values))

    def both(*pairs: tuple[float, float]) -> Want:
        halves = [scalar(*values) for values in zip(*pairs, strict=True)]
        return pack(width(element), *(ANYTHING if half is None else half for half in halves))

    return sweep(f"{opcode}.{t}", f"{t} <- {f'{t} ' * arity}", scalar if t == element else both)


def rounded(name: str, modifiers: str, t: str) -> Case:
    arity, operation = ARITHMETIC[name]
    form = FORMATS[t.removesuffix("x2")]
    return elementwise(name + modifiers, t, arity, lambda *xs: form.result(operation(modifiers, *xs), modifiers))


def extremum(name: str, modifiers: str, t: str, arity: int = 2) -> Case:
    form = FORMATS[t.removesuffix("x2")]

    def reference(*values: float) -> Want | None:
        numbers = [abs(x) if ".abs" in modifiers else x for x in values if not math.isnan(x)]
        if not numbers or (".NaN" in modifiers and len(numbers) < arity):
            return form.nan
        best = (min if name == "min" else max)(numbers, key=lambda x: (x, math.copysign(1, x)))
        flip = ".xorsign" in modifiers and exact.is_negative(values[0]) != exact.is_negative(values[1])
        return form.result(-best if flip else best)

    return elementwise(name + modifiers, t, arity, reference)


def mixed(name: str, modifiers: str, t: str) -> Case:
    """Half-precision inputs with an f32 addend and result."""
    arity, operation = ARITHMETIC[name]
    return sweep(
        f"{name}{modifiers}.f32.{t}",
        f"f32 <- {f'{t} ' * (arity - 1)} f32",
        lambda *values: FORMATS["f32"].result(operation(modifiers, *values), modifiers),
    )


def copy_sign(t: str) -> Case:
    return elementwise("copysign", t, 2, lambda a, b: FORMATS[t].result(math.copysign(b, a)))


def cases() -> Iterator[Case]:
    ftz, sat = ["", ".ftz"], ["", ".sat"]
    basic, halves, bfloats = ["add", "sub", "mul"], ["f16", "f16x2"], ["bf16", "bf16x2"]
    for names, modifiers, types in [
        (basic, spellings(["", *DIRECTED], ftz, sat), ["f32"]),
        (["fma"], spellings(DIRECTED, ftz, sat), ["f32"]),
        (["mad"], [".rn", ".rz.ftz", ".rm.sat", ".rp.ftz.sat"], ["f32"]),
        (["div", "rcp", "sqrt"], spellings(DIRECTED, ftz), ["f32"]),
        (basic, ["", *DIRECTED], ["f64"]),
        (["fma", "mad", "div", "rcp", "sqrt"], DIRECTED, ["f64"]),
        ([*basic, "fma"], [".rn", ".rz.ftz", ".rm", ".rp"], ["f32x2"]),
        (basic, ["", ".rn", ".ftz", ".sat", ".rn.ftz.sat"], halves),
        (["fma"], spellings([".rn"], ftz, [*sat, ".relu"]), halves),
        (basic, ["", ".rn"], bfloats),
        (["fma"], [".rn", ".rn.relu"], bfloats),
        (["abs", "neg"], ftz, ["f32", *halves]),
        (["abs", "neg"], [""], ["f64", *bfloats]),
    ]:
        yield from itertools.starmap(rounded, itertools.product(names, modifiers, types))
    ordering = spellings(["", ".NaN"], ["", ".xorsign.abs"])
    for modifiers, types in [(spellings(ftz, ordering), ["f32", *halves]), (ordering, bfloats), ([""], ["f64"])]:
        yield from itertools.starmap(extremum, itertools.product(["min", "max"], modifiers, types))
    for name, modifier in itertools.product(["min", "max"], ["", ".ftz.NaN", ".abs"]):
        yield extremum(name, modifier, "f32", arity=3)
    yield from itertools.starmap(mixed, itertools.product(["add", "sub", "fma"], [".rn", ".rz.sat"], ["f16", "bf16"]))
    yield from map(copy_sign, ["f32", "f64"])
