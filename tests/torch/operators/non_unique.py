"""Operators for which more than one result is right.

Each function takes an output and then the operator's arguments, and returns what all right outputs have in common.
"""

from collections.abc import Callable
from typing import Any

from comparing import Mismatch
from torch import Tensor

UNINITIALISED = {
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "new_empty",
    "new_empty_strided",
    "resize_",
    "resize_as_",
}


def pick(x: Tensor, dim: int, indices: Tensor) -> Tensor:
    """What indices point at, which is the same whichever of several equal elements they name."""
    if x.dim() == 0 or x.numel() == 0:
        return indices
    if indices.dim() < x.dim():
        indices = indices.unsqueeze(dim)
    if ((indices < 0) | (indices >= x.shape[dim])).any() or (indices.sort(dim).values.diff(dim=dim) == 0).any():
        raise Mismatch("an index is out of range, or comes twice")
    return x.gather(dim, indices)


def argsort(indices: Tensor, x: Tensor, dim: int = -1, *_: Any, stable: bool = False, **__: Any) -> Tensor:
    return indices if stable else pick(x, dim, indices)


def sort(output: Any, *args: Any, **kwargs: Any) -> Any:
    return output[0], argsort(output[1], *args, **kwargs)


def topk(output: Any, x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    both = output[0], pick(x, dim, output[1])
    return both if sorted else [each.sort(dim).values for each in both]


def selection(output: Any, x: Tensor, dim: int = -1, *_: Any, **__: Any) -> Any:
    return output if isinstance(output, Tensor) else (output[0], pick(x, dim, output[1]))


def kthvalue(output: Any, x: Tensor, k: int, *args: Any, **kwargs: Any) -> Any:
    return selection(output, x, *args, **kwargs)


def factors(left: Tensor, values: Tensor, right: Tensor) -> Any:
    """Vectors may differ in sign, but their product with the values may not, and they must be orthonormal."""
    rank = values.shape[-1]
    product = left[..., :rank] * values.unsqueeze(-2) @ right[..., :rank].mH
    return values, product, left.mH @ left, right.mH @ right


def eigenvalues(values: Tensor, *_: Any) -> Any:
    return values.real.sort().values, values.imag.sort().values, values.abs().sort().values


def eigenpairs(output: Any, x: Tensor) -> Any:
    values, vectors = output
    return eigenvalues(values), x.to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2), vectors.norm(dim=-2)


def batch_norm(output: Any, *args: Any, **_: Any) -> Any:
    """Outside training, the saved statistics are unspecified, and the CPU leaves them empty."""
    training = next(each for each in args if isinstance(each, bool))
    return output if training else output[0]


CANONICAL: dict[str, Callable[..., Any]] = {
    "argsort": argsort,
    "sort": sort,
    "topk": topk,
    "kthvalue": kthvalue,
    "median": selection,
    "nanmedian": selection,
    "mode": selection,
    "svd": lambda output, *_, **__: factors(*output),
    "svd_lowrank": lambda output, *_, **__: factors(*output),
    "pca_lowrank": lambda output, *_, **__: factors(*output),
    "linalg.svd": lambda output, *_, **__: factors(output[0], output[1], output[2].mH),
    "linalg.eigh": lambda output, *_, **__: factors(output[1], output[0], output[1]),
    "linalg.eig": eigenpairs,
    "linalg.eigvals": eigenvalues,
    "native_batch_norm": batch_norm,
    "_native_batch_norm_legit": batch_norm,
}
