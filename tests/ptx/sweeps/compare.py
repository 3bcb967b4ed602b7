"""Comparison and selection."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator

from exact import FORMATS, Want, pack
from instructions import Case, sweep, width

ORDERED: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
FLOAT_TESTS = [*ORDERED, *(f"{name}u" for name in ORDERED), "num", "nan"]
COMBINE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def holds(test: str, t: str, a: float, b: float) -> bool:
    name = test.removesuffix(".ftz")
    if name != test:
        a, b = (FORMATS[t.removesuffix("x2")].flush(value) for value in (a, b))
    if math.isnan(a) or math.isnan(b):
        return name == "nan" or name.endswith("u")
    return name == "num" if name in ("num", "nan") else ORDERED[UNSIGNED.get(name, name[:2])](a, b)


def set_predicate(test: str, t: str) -> Case:
    if t.endswith("x2"):
        return sweep(
            f"setp.{test}.{t} $0|$1, $2, $3;",
            f"pred pred <- {t} {t}",
            lambda a, b: (holds(test, t, a[0], b[0]), holds(test, t, a[1], b[1])),
        )
    return sweep(f"setp.{test}.{t}", f"pred <- {t} {t}", lambda a, b: holds(test, t, a, b))


def set_value(test: str, to: str, t: str) -> Case:
    element = to.removesuffix("x2")
    true = FORMATS[element].encode(1.0) if element in FORMATS else -1

    def reference(a: float | tuple[float, float], b: float | tuple[float, float]) -> Want:
        if isinstance(a, tuple) or isinstance(b, tuple):
            assert isinstance(a, tuple) and isinstance(b, tuple)
            return pack(16, *(true * holds(test, t, x, y) for x, y in zip(a, b, strict=True)))
        return true * holds(test, t, a, b)

    return sweep(f"set.{test}.{to}.{t}", f"{to} <- {t} {t}", reference)


def combined(name: str, negation: str, t: str) -> Iterator[Case]:
    def result(outcome: bool, c: int) -> int:
        return int(COMBINE[name](outcome, c ^ bool(negation)))

    yield sweep(
        f"setp.lt.{name}.{t} $0|$1, $2, $3, {negation}$4;",
        f"pred pred <- {t} {t} pred",
        lambda a, b, c: (result(a < b, c), result(not a < b, c)),
    )
    yield sweep(
        f"set.ge.{name}.u32.{t} $0, $1, $2, {negation}$3;", f"u32 <- {t} {t} pred", lambda a, b, c: -result(a >= b, c)
    )


def classify(t: str) -> Iterator[Case]:
    least = FORMATS[t].least_normal
    tests: dict[str, Callable[[float], bool]] = {
        "finite": math.isfinite,
        "infinite": math.isinf,
        "number": lambda a: not math.isnan(a),
        "notanumber": math.isnan,
        "normal": lambda a: a == 0 or least <= abs(a) < math.inf,  # The manual counts zeros as normal.
        "subnormal": lambda a: 0 < abs(a) < least,
    }
    yield from (sweep(f"testp.{name}.{t}", f"pred <- {t}", test) for name, test in tests.items())


def select(t: str) -> Iterator[Case]:
    kind = f"b{width(t)}" if t[0] != "f" else t

    def same(value: float) -> Want:
        return FORMATS[t].result(value) if t in FORMATS else int(value)

    yield sweep(f"selp.{t}", f"{kind} <- {kind} {kind} pred", lambda a, b, c: same(a if c else b))
    for opcode in (f"slct.{t}.s32", f"slct.{t}.f32", f"slct.ftz.{t}.f32"):
        yield sweep(
            opcode,
            f"{kind} <- {kind} {kind} {opcode[-3:]}",
            lambda a, b, c, ftz=".ftz" in opcode: same(a if FORMATS["f32"].flush(c, ftz) >= 0 else b),
        )


def cases() -> Iterator[Case]:
    for n in (16, 32, 64):
        for sign, tests in (("b", ["eq", "ne"]), ("s", [*ORDERED]), ("u", [*ORDERED, *UNSIGNED])):
            yield from (set_predicate(test, f"{sign}{n}") for test in tests)
    for t in ("f16", "f16x2", "bf16", "bf16x2", "f32", "f64"):
        yield from (set_predicate(test, t) for test in FLOAT_TESTS)
    yield from itertools.starmap(set_predicate, itertools.product(["eq.ftz", "gtu.ftz"], ["f16", "f16x2", "f32"]))
    for results, sources in [
        (["u32", "s32", "f32", "f16", "bf16"], ["u16", "s32", "u64", "f32", "f64"]),
        (["f16", "u16", "s32"], ["f16"]),
        (["u16", "u32"], ["bf16"]),
        (["f16x2", "u32"], ["f16x2"]),
        (["bf16x2", "s32"], ["bf16x2"]),
    ]:
        yield from itertools.starmap(set_value, itertools.product(["lt"], results, sources))
    yield set_value("neu.ftz", "f32", "f32")
    yield set_value("equ.ftz", "f16x2", "f16x2")
    for name, negation, t in itertools.product(COMBINE, ["", "!"], ["s32", "f32"]):
        yield from combined(name, negation, t)
    for t in ("f32", "f64"):
        yield from classify(t)
    for t in ("b16", "s32", "u64", "f32", "f64"):
        yield from select(t)
