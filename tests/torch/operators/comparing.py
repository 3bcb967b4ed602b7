"""The ways in which results are compared. Each takes flat lists of values on the host, and raises Mismatch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

# PyTorch's own comparison of the two devices allows 1e-3 for both.
RELATIVE, ABSOLUTE = 1e-4, 1e-5
# Where float32 itself is further than that from float64, the device may be this many times as far as the CPU.
ERROR_RATIO = 4

DRAWS = 500
# The Kolmogorov-Smirnov distance that two sets of draws from one distribution exceed once in a million times.
MOST_DISTANCE = math.sqrt(-math.log(1e-6 / 2) / DRAWS)


class Mismatch(Exception):
    pass


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def compare_layouts(actual: list[Any], expected: list[Any]) -> None:
    ours, theirs = (
        [(tuple(value.shape), value.dtype) if isinstance(value, Tensor) else type(value) for value in values]
        for values in (actual, expected)
    )
    if ours != theirs:
        raise Mismatch(f"gave {ours} instead of {theirs}")


def differing(actual: Tensor, expected: Tensor) -> Tensor:
    if not (expected.is_floating_point() or expected.is_complex()):
        return actual != expected
    wide = torch.complex128 if expected.is_complex() else torch.float64
    return ~torch.isclose(actual.to(wide), expected.to(wide), RELATIVE, ABSOLUTE, equal_nan=True)


def is_rounding_error(actual: Tensor, expected: Tensor, exact: Tensor, wrong: Tensor) -> bool:
    """Whether each wrong element is within the tolerance of `exact`, or about as near to it as the CPU gets."""
    if not (expected.is_floating_point() or expected.is_complex()) or exact.shape != expected.shape:
        return False
    # Errors are relative to each element's size, so that one large element excuses no small one.
    scale = exact.abs().clamp(min=1)
    cpu_error = ((expected - exact).abs() / scale).nan_to_num(nan=0, posinf=0).max()
    near = ((actual - exact).abs() / scale <= ERROR_RATIO * cpu_error) | ~differing(actual, exact)
    return bool(near[wrong].all())


def compare_values(actual: list[Any], expected: list[Any], in_float64: Callable[[], list[Any] | None]) -> bool:
    """Returns False if they agree only when judged against float64."""
    plainly = True
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if not isinstance(theirs, Tensor | float | complex):
            if ours != theirs:
                raise Mismatch(f"value {index} is {ours} instead of {theirs}")
            continue
        ours, theirs = torch.as_tensor(ours), torch.as_tensor(theirs)
        wrong = differing(ours, theirs)
        if not wrong.any():
            continue
        exact = in_float64()
        if exact is None or not is_rounding_error(ours, theirs, torch.as_tensor(exact[index]), wrong):
            example = f"{ours[wrong][0].item():.7g} instead of {theirs[wrong][0].item():.7g}"
            raise Mismatch(f"{int(wrong.sum())} of {wrong.numel()} elements of value {index} differ, as {example}")
        plainly = False
    return plainly


def statistics(draws: list[Tensor]) -> dict[str, Tensor]:
    """One number for each draw. Draws are independent of each other, though the elements of one need not be."""
    rows = torch.stack([draw.flatten() for draw in draws]).double().nan_to_num(nan=3e38, posinf=2e38, neginf=-2e38)
    weights = torch.rand(rows.shape[1], dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    return {
        "first element": rows[:, 0],
        "last element": rows[:, -1],
        "minimum": rows.amin(1),
        "maximum": rows.amax(1),
        "deviation": rows.std(1, correction=0),
        "weighted mean": rows @ weights / weights.sum(),
    }


def distance(first: Tensor, second: Tensor) -> float:
    """How far one empirical distribution rises above the other. Values within the tolerance count as equal."""
    first, second = first.sort().values, second.sort().values
    reach = first + RELATIVE * first.abs() + ABSOLUTE
    lead = torch.searchsorted(first, first, right=True) - torch.searchsorted(second, reach, right=True)
    return int(lead.max()) / len(first)


def compare_distributions(actual: Sequence[list[Any]], expected: Sequence[list[Any]]) -> None:
    for index, example in enumerate(expected[0]):
        if not isinstance(example, Tensor) or example.numel() == 0:
            continue
        ours, theirs = (statistics([draw[index] for draw in draws]) for draws in (actual, expected))
        for name in ours:
            apart = max(distance(ours[name], theirs[name]), distance(theirs[name], ours[name]))
            if apart > MOST_DISTANCE:
                raise Mismatch(f"the {name} of value {index} has another distribution, at a distance of {apart:.2f}")
