"""Integer arithmetic, packed integers and carry chains."""

import itertools
import operator
from collections.abc import Callable, Iterator

from exact import clamp, extend, pack, signed
from instructions import Case, sweep

SHARED: dict[str, Callable[[int, int], int]] = {"add": operator.add, "min": min, "max": max}


def quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def arithmetic(sign: str, n: int) -> Iterator[Case]:
    t, wide = f"{sign}{n}", f"{sign}{2 * n}"
    two, three = f"{t} <- {t} {t}", f"{t} <- {t} {t} {t}"
    for name, operation in SHARED.items():
        yield sweep(f"{name}.{t}", two, operation)
    yield sweep(f"sub.{t}", two, operator.sub)
    yield sweep(f"mul.lo.{t}", two, operator.mul)
    yield sweep(f"mul.hi.{t}", two, lambda a, b: a * b >> n)
    yield sweep(f"mad.lo.{t}", three, lambda a, b, c: a * b + c)
    yield sweep(f"mad.hi.{t}", three, lambda a, b, c: (a * b >> n) + c)
    yield sweep(f"sad.{t}", three, lambda a, b, c: abs(a - b) + c)
    yield sweep(f"div.{t}", two, lambda a, b: quotient(a, b) if b else None)
    yield sweep(f"rem.{t}", two, lambda a, b: a - quotient(a, b) * b if b else None)
    if n < 64:
        yield sweep(f"mul.wide.{t}", f"{wide} <- {t} {t}", operator.mul)
        yield sweep(f"mad.wide.{t}", f"{wide} <- {t} {t} {wide}", lambda a, b, c: a * b + c)
    if sign == "s":
        yield sweep(f"abs.{t}", f"{t} <- {t}", abs)
        yield sweep(f"neg.{t}", f"{t} <- {t}", operator.neg)


def products_of_24_bits(sign: str) -> Iterator[Case]:
    def product(a: int, b: int) -> int:
        return extend(a, 24, sign == "s") * extend(b, 24, sign == "s")

    t = f"{sign}32"
    for half, shift in (("lo", 0), ("hi", 16)):
        yield sweep(f"mul24.{half}.{t}", f"{t} <- {t} {t}", lambda a, b, s=shift: product(a, b) >> s)
        yield sweep(f"mad24.{half}.{t}", f"{t} <- {t} {t} {t}", lambda a, b, c, s=shift: (product(a, b) >> s) + c)
    if sign == "s":
        yield sweep(
            "mad24.hi.sat.s32",
            "s32 <- s32 s32 s32",
            lambda a, b, c: clamp(signed(product(a, b) >> 16, 32) + c, 32, True),
        )


def saturating() -> Iterator[Case]:
    yield sweep("add.sat.s32", "s32 <- s32 s32", lambda a, b: clamp(a + b, 32, True))
    yield sweep("sub.sat.s32", "s32 <- s32 s32", lambda a, b: clamp(a - b, 32, True))
    yield sweep("mad.hi.sat.s32", "s32 <- s32 s32 s32", lambda a, b, c: clamp((a * b >> 32) + c, 32, True))
    yield sweep("min.relu.s32", "s32 <- s32 s32", lambda a, b: max(min(a, b), 0))
    yield sweep("max.relu.s32", "s32 <- s32 s32", lambda a, b: max(a, b, 0))


def packed(name: str, t: str, operation: Callable[[int, int], int]) -> Case:
    return sweep(f"{name}.{t}", f"{t} <- {t} {t}", lambda a, b: pack(16, *map(operation, a, b)))


def dot_product(name: str, a_sign: str, b_sign: str, a_width: int, first_byte: int) -> Case:
    def reference(a: int, b: int, c: int) -> int:
        return c + sum(
            extend(a >> a_width * i, a_width, a_sign == "s") * extend(b >> 8 * (first_byte + i), 8, b_sign == "s")
            for i in range(32 // a_width)
        )

    return sweep(f"{name}.{a_sign}32.{b_sign}32", "u32 <- u32 u32 u32", reference)


def carry_chains(sign: str, n: int) -> Iterator[Case]:
    """Each instruction runs between one that sets the carry from a predicate and one that reads it out."""
    t, top = f"{sign}{n}", 1 << n

    def chain(opcode: str, operands: int, total: Callable[..., int]) -> Case:
        family = "sub" if opcode.startswith("sub") else "add"
        takes_carry = opcode.split(".")[0].endswith("c")
        sources = ", ".join(f"${2 + i}" for i in range(operands))
        # 0 - 1 borrows, and (top - 1) + 1 carries.
        text = (
            f"selp.u{n} $1, 1, 0, ${2 + operands}; {family}.cc.u{n} $1, {0 if family == 'sub' else top - 1}, $1; "
            f"{opcode}.{t} $0, {sources}; {family}c.u{n} $1, 0, 0;"
        )

        def reference(*inputs: int) -> tuple[int, int]:
            carry = -inputs[-1] if family == "sub" else inputs[-1]
            result = total(*inputs[:-1]) + (carry if takes_carry else 0)
            return result, result >> n if ".cc" in opcode else carry

        return sweep(text, f"{t} {t} <- {f'{t} ' * operands} pred", reference)

    for name, flag in (("", ".cc"), ("c", ""), ("c", ".cc")):
        yield chain(f"add{name}{flag}", 2, lambda a, b: a % top + b % top)
        yield chain(f"sub{name}{flag}", 2, lambda a, b: a % top - b % top)
        yield chain(f"mad{name}.lo{flag}", 3, lambda a, b, c: a * b % top + c % top)
        yield chain(f"mad{name}.hi{flag}", 3, lambda a, b, c: (a * b >> n) % top + c % top)


def cases() -> Iterator[Case]:
    yield from saturating()
    for sign in "us":
        for n in (16, 32, 64):
            yield from arithmetic(sign, n)
        for n in (32, 64):
            yield from carry_chains(sign, n)
        yield from products_of_24_bits(sign)
        yield from (packed(name, f"{sign}16x2", operation) for name, operation in SHARED.items())
    yield packed("min.relu", "s16x2", lambda a, b: max(min(a, b), 0))
    yield packed("max.relu", "s16x2", lambda a, b: max(a, b, 0))
    for a_sign, b_sign in itertools.product("us", repeat=2):
        yield dot_product("dp4a", a_sign, b_sign, 8, 0)
        yield dot_product("dp2a.lo", a_sign, b_sign, 16, 0)
        yield dot_product("dp2a.hi", a_sign, b_sign, 16, 2)
