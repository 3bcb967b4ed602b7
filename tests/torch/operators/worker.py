"""The child of run.py. Arguments: a pipe, the library that watches NVIDIA's, and the samples for each operator."""

import ctypes
import sys
import warnings
from multiprocessing.connection import Connection


def main() -> None:
    pipe, watch, samples = sys.argv[1:]
    # PyTorch binds to the watcher only if that is loaded first.
    ctypes.CDLL(watch, ctypes.RTLD_GLOBAL)
    warnings.simplefilter("ignore")
    import checking

    operators = checking.load_operators()
    if not checking.device_works():
        sys.exit("there is no working CUDA device; run this under `heddle run`")
    with Connection(int(pipe)) as parent:
        parent.send(list(operators))
        while True:
            name = parent.recv()
            parent.send((checking.check_operator(name, operators[name], int(samples)), checking.device_works()))


if __name__ == "__main__":
    main()
