"""The .approx and .full instructions, within the manual's error bounds."""

import math
from collections.abc import Callable, Iterator

import exact
from exact import FORMATS, Want
from instructions import Case

from sweeps.floats import elementwise

F32 = FORMATS["f32"]


def power_of_two(a: float) -> float:
    return math.inf if a > 1000 else math.pow(2, a)


def inverse(a: float) -> float:
    return 1 / a if a else math.copysign(math.inf, a)


def root(a: float) -> float:
    return math.nan if a < 0 else math.sqrt(a)


def single(ftz: bool) -> Iterator[Case]:
    def quotient(a: float, b: float) -> Want:
        return F32.near(float(exact.divide(a, b)), ftz, ulps=2)

    def logarithm(a: float) -> Want:
        value = math.log2(a) if a > 0 else -math.inf if a == 0 else math.nan
        return F32.near(value, ftz, absolute=2**-22) if 0.5 < a < 2 else F32.near(value, ftz, relative=2**-22)

    def wave(function: Callable[[float], float], a: float) -> Want | None:
        if not math.isfinite(a):
            return F32.nan
        if abs(a) > 100 * math.pi:
            return None
        return F32.near(function(a), ftz, absolute=2**-20.5 if abs(a) <= 2 * math.pi else 2**-14.7)

    approx = ".approx.ftz" if ftz else ".approx"
    yield elementwise(f"div{approx}", "f32", 2, lambda a, b: quotient(a, b) if 2**-126 <= abs(b) <= 2**126 else None)
    yield elementwise("div.full.ftz" if ftz else "div.full", "f32", 2, quotient)
    yield elementwise(f"rcp{approx}", "f32", 1, lambda a: F32.near(inverse(a), ftz, ulps=1))
    yield elementwise(f"sqrt{approx}", "f32", 1, lambda a: F32.near(root(a), ftz, relative=2**-23))
    yield elementwise(f"rsqrt{approx}", "f32", 1, lambda a: F32.near(inverse(root(a)), ftz, relative=2**-22.9))
    yield elementwise(f"ex2{approx}", "f32", 1, lambda a: F32.near(power_of_two(a), ftz, ulps=2))
    yield elementwise(f"lg2{approx}", "f32", 1, logarithm)
    yield elementwise(f"sin{approx}", "f32", 1, lambda a: wave(math.sin, a))
    yield elementwise(f"cos{approx}", "f32", 1, lambda a: wave(math.cos, a))


def half(t: str) -> Iterator[Case]:
    form = FORMATS[t.removesuffix("x2")]
    bfloat = t.startswith("bf16")
    yield elementwise(
        "ex2.approx.ftz" if bfloat else "ex2.approx",
        t,
        1,
        lambda a: form.near(power_of_two(a), bfloat, relative=2**-7 if bfloat else 2**-9.9),
    )
    yield elementwise(
        "tanh.approx", t, 1, lambda a: form.near(math.tanh(a), False, absolute=2**-8 if bfloat else 2**-10.987)
    )


def cases() -> Iterator[Case]:
    yield from single(ftz=False)
    yield from single(ftz=True)
    yield elementwise("tanh.approx", "f32", 1, lambda a: F32.near(math.tanh(a), False, relative=2**-11))
    for t in ("f16", "f16x2", "bf16", "bf16x2"):
        yield from half(t)
    # The .ftz forms see and give only the upper 32 bits, which hold 20 bits of fraction.
    f64 = FORMATS["f64"]
    yield elementwise("rcp.approx.ftz", "f64", 1, lambda a: f64.near(inverse(a), True, relative=2**-18))
    yield elementwise("rsqrt.approx.ftz", "f64", 1, lambda a: f64.near(inverse(root(a)), True, relative=2**-18))
    yield elementwise("rsqrt.approx", "f64", 1, lambda a: f64.near(inverse(root(a)), False, relative=2**-48))
