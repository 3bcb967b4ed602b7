"""Logic, shifts, bit fields and permutes."""

import operator
from collections.abc import Callable, Iterator

from exact import extend
from instructions import Case, sweep

# For each mode of prmt and each selector, the source bytes of the result, highest first.
PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}
LIMITS: dict[str, Callable[[int], int]] = {"clamp": lambda n: min(n, 32), "wrap": lambda n: n % 32}


def logic(t: str) -> Iterator[Case]:
    for name, operation in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor)):
        yield sweep(f"{name}.{t}", f"{t} <- {t} {t}", operation)
    yield sweep(f"not.{t}", f"{t} <- {t}", operator.invert)
    yield sweep(f"mov.{t}", f"{t} <- {t}", lambda a: a)


def shifts(n: int) -> Iterator[Case]:
    yield sweep(f"cnot.b{n}", f"b{n} <- b{n}", lambda a: a == 0)
    yield sweep(f"shl.b{n}", f"b{n} <- b{n} amount", lambda a, b: a << min(b, n))
    for t in (f"b{n}", f"u{n}", f"s{n}"):
        yield sweep(f"shr.{t}", f"{t} <- {t} amount", lambda a, b: a >> min(b, n))


def fields(n: int) -> Iterator[Case]:
    def extract(a: int, position: int, length: int, is_signed: bool) -> int | None:
        if max(position, length) > 255:
            return None
        return extend(a >> position, length, is_signed) if length else 0

    def insert(a: int, b: int, position: int, length: int) -> int | None:
        if max(position, length) > 255:
            return None
        mask = ((1 << length) - 1) << position
        return b & ~mask | a << position & mask

    def highest(a: int) -> int:
        return (~a if a < 0 else a).bit_length() - 1

    b = f"b{n}"
    yield sweep(f"popc.{b}", f"u32 <- {b}", lambda a: a.bit_count())
    yield sweep(f"clz.{b}", f"u32 <- {b}", lambda a: n - a.bit_length())
    yield sweep(f"brev.{b}", f"{b} <- {b}", lambda a: int(f"{a:0{n}b}"[::-1], 2))
    yield sweep(f"bfi.{b}", f"{b} <- {b} {b} amount amount", insert)
    for t in (f"u{n}", f"s{n}"):
        yield sweep(f"bfe.{t}", f"{t} <- {t} amount amount", lambda a, p, k, s=t[0] == "s": extract(a, p, k, s))
        yield sweep(f"bfind.{t}", f"u32 <- {t}", highest)
        yield sweep(f"bfind.shiftamt.{t}", f"u32 <- {t}", lambda a: -1 if highest(a) < 0 else n - 1 - highest(a))


def limited(mode: str) -> Iterator[Case]:
    limit = LIMITS[mode]
    yield sweep(f"shf.l.{mode}.b32", "b32 <- b32 b32 amount", lambda a, b, c: (b << 32 | a) << limit(c) >> 32)
    yield sweep(f"shf.r.{mode}.b32", "b32 <- b32 b32 amount", lambda a, b, c: (b << 32 | a) >> limit(c))
    yield sweep(f"bmsk.{mode}.b32", "b32 <- amount amount", lambda a, b: ((1 << limit(b)) - 1) << limit(a))
    for t in ("u32", "s32"):
        yield sweep(
            f"szext.{mode}.{t}",
            f"{t} <- {t} amount",
            lambda a, b, s=t == "s32": extend(a, limit(b), s) if limit(b) else 0,
        )


def permute(a: int, b: int, selector: int) -> int:
    result = 0
    for i in range(4):
        byte = (b << 32 | a) >> 8 * (selector >> 4 * i & 7) & 255
        result |= (255 * (byte >> 7) if selector >> 4 * i & 8 else byte) << 8 * i
    return result


def look_up(table: int, a: int, b: int, c: int) -> int:
    terms = ((a if i & 4 else ~a) & (b if i & 2 else ~b) & (c if i & 1 else ~c) for i in range(8) if table >> i & 1)
    return sum(term & 0xFFFFFFFF for term in terms)


def nth_set_bit(mask: int, base: int, offset: int) -> int:
    if offset == 0:
        return base if mask >> base & 1 else -1
    found = [i for i in (range(base, 32) if offset > 0 else range(base, -1, -1)) if mask >> i & 1]
    return found[abs(offset) - 1] if abs(offset) <= len(found) else -1


def cases() -> Iterator[Case]:
    for t in ("pred", "b16", "b32", "b64"):
        yield from logic(t)
    for n in (16, 32, 64):
        yield from shifts(n)
    for n in (32, 64):
        yield from fields(n)
    for mode in LIMITS:
        yield from limited(mode)
    three = "b32 <- b32 b32 b32"
    yield sweep("prmt.b32", three, permute)
    for mode, selectors in PERMUTE_MODES.items():
        yield sweep(f"prmt.b32.{mode}", three, lambda a, b, c, s=selectors: permute(a, b, s[c & 3]))
    for table in (0x00, 0x01, 0x1A, 0x80, 0x96, 0xCA, 0xE8, 0xFE, 0xFF):
        yield sweep(f"lop3.b32 $0, $1, $2, $3, {table:#x};", three, lambda a, b, c, t=table: look_up(t, a, b, c))
    for name, combine in (("or", operator.or_), ("and", operator.and_)):
        yield sweep(
            f"lop3.{name}.b32 $0|$1, $2, $3, $4, 0x80, $5;",
            "b32 pred <- b32 b32 b32 pred",
            lambda a, b, c, q, f=combine: (a & b & c, f(a & b & c != 0, q)),
        )
    yield sweep(
        "{ .reg .b32 %base, %step; and.b32 %base, $2, 31; bfe.s32 %step, $3, 0, 4; fns.b32 $0, $1, %base, %step; }",
        "b32 <- b32 amount amount",
        lambda mask, base, step: nth_set_bit(mask, base & 31, extend(step, 4, True)),
    )
