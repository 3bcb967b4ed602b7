"""Runs the samples of one operator on both devices."""

import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

import torch
from comparing import DRAWS, Mismatch, compare_distributions, compare_layouts, compare_values, tensors_in
from non_unique import CANONICAL, UNINITIALISED
from results import AGREES, ERROR, OUTCOMES, UNTESTED, WRONG, Result
from torch import Tensor
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import OpInfo, SampleInput
from torch.utils._pytree import tree_leaves, tree_map

MOST_CANDIDATES = 200
# PyTorch requires these operators' further tensors to be on the host.
HOST_ARGUMENTS = {"tensor_split"}


class DeviceError(Exception):
    pass


def load_operators() -> dict[str, OpInfo]:
    # The database gives each call of a random operator the same seed, which hides that it is random.
    for name, module in list(sys.modules.items()):
        if name.startswith("torch.testing._internal") and "wrapper_set_seed" in vars(module):
            module.wrapper_set_seed = lambda function, *args, **kwargs: function(*args, **kwargs)
    return {op.full_name: op for op in op_db}


def device_works() -> bool:
    try:
        return torch.arange(4).cuda().cpu().tolist() == [0, 1, 2, 3] and torch.cuda.synchronize() is None
    except RuntimeError:
        return False


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160]


def choose_samples(op: OpInfo, count: int) -> list[SampleInput]:
    """The largest, and others spread evenly, since the first few are mostly empty or scalar. The CPU makes them."""
    torch.manual_seed(0)
    samples = list(islice(op.sample_inputs("cpu", torch.float32), MOST_CANDIDATES))
    if len(samples) <= count:
        return samples
    largest = max(samples, key=lambda each: sum(tensor.numel() for tensor in tensors_in([each.input, each.args])))
    others = [each for each in samples if each is not largest]
    return [largest, *(others[(2 * step + 1) * len(others) // (2 * count - 2)] for step in range(count - 1))]


def copier(device: str) -> Callable[[Any], Any]:
    """Copies whole storages, so that views keep their strides, their offsets and what they share."""
    storages: dict[int, torch.UntypedStorage] = {}

    def copy(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        if value.layout != torch.strided or value.is_conj() or value.is_neg():
            return value.detach().to(device, copy=True)
        source = value.untyped_storage()
        if source.data_ptr() not in storages:
            storages[source.data_ptr()] = torch.UntypedStorage(source.nbytes(), device=device).copy_(source)
        empty = torch.empty(0, dtype=value.dtype, device=device)
        return empty.set_(storages[source.data_ptr()], value.storage_offset(), value.shape, value.stride())

    return copy


def transform(function: Callable[[Any], Any], tree: Any) -> Any:
    return tree_map(function, tree, is_leaf=lambda node: isinstance(node, torch.Size))


def to_host(value: Any) -> Any:
    return value.detach().cpu().to_dense() if isinstance(value, Tensor) else value


def widen(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.double() if value.dtype == torch.float32 else value
    return torch.float64 if value is torch.float32 else value


def evaluate(op: OpInfo, sample: SampleInput, device: str, wide: bool = False) -> list[Any]:
    """The outputs, and then the arguments, which the operator may have changed. All are on the host."""
    first, args, kwargs = transform(copier(device), (sample.input, sample.args, sample.kwargs))
    if op.name in HOST_ARGUMENTS:
        args = sample.args
    if "device" in kwargs or op.is_factory_function or not tensors_in([first, args, kwargs]):
        kwargs["device"] = device
    if wide:
        first, args, kwargs = transform(widen, (first, args, kwargs))
    output = transform(to_host, op(first, *args, **kwargs))
    if canonical := CANONICAL.get(op.full_name):
        output = canonical(output, sample.input, *sample.args, **sample.kwargs)
    return [*tree_leaves(output), *map(to_host, tensors_in([first, args, kwargs]))]


def evaluate_on_device(op: OpInfo, sample: SampleInput) -> list[Any]:
    try:
        values = evaluate(op, sample, "cuda")
        torch.cuda.synchronize()
    except Mismatch:
        raise
    except Exception as error:
        raise DeviceError(first_line(error)) from error
    return values


def evaluate_in_float64(op: OpInfo, sample: SampleInput) -> list[Any] | None:
    try:
        return evaluate(op, sample, "cpu", wide=True)
    except RuntimeError:
        return None


def check_sample(name: str, op: OpInfo, sample: SampleInput) -> Result:
    generator = torch.get_rng_state()
    try:
        expected = evaluate(op, sample, "cpu")
    except Exception as error:
        return Result(name, UNTESTED, f"the CPU refuses it: {first_line(error)}")
    is_random = not torch.equal(generator, torch.get_rng_state())

    methods = ["canonical form"] if name in CANONICAL else []
    try:
        actual = evaluate_on_device(op, sample)
        compare_layouts(actual, expected)
        if name in UNINITIALISED:
            methods.append("shape and type")
        elif is_random:
            methods.append("distribution")
            draws = [(evaluate_on_device(op, sample), evaluate(op, sample, "cpu")) for _ in range(DRAWS)]
            compare_distributions(*zip(*draws, strict=True))
        elif not compare_values(actual, expected, lambda: evaluate_in_float64(op, sample)):
            methods.append("float64")
    except DeviceError as error:
        return Result(name, ERROR, str(error))
    except Mismatch as error:
        shapes = [tuple(tensor.shape) for tensor in tensors_in([sample.input, sample.args])]
        return Result(name, WRONG, f"{error}, for inputs of shapes {shapes}")
    return Result(name, AGREES, methods=methods)


def check_operator(name: str, op: OpInfo, count: int) -> Result:
    if not all(op.supports_dtype(torch.float32, device) for device in ("cpu", "cuda")):
        return Result(name, UNTESTED, "PyTorch lacks it in float32 on one of the devices")
    outcomes = [Result(name, UNTESTED, "it has no samples")]
    for sample in choose_samples(op, count):
        outcomes.insert(-1, check_sample(name, op, sample))
        if not device_works():
            break
    worst = min(outcomes, key=lambda each: OUTCOMES.index(each.outcome))
    worst.methods = sorted({method for each in outcomes for method in each.methods})
    return worst
