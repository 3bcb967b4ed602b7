"""Prints the seconds that each of a few 4096 x 4096 products takes on a device. compare_torch.py runs it."""

import argparse
import time

import torch

SIZE = 4096
TIMED_RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    x = torch.randn(SIZE, SIZE).to(parser.parse_args().device)
    expected = x[-1].cpu().double() @ x.cpu().double()
    for run in range(1 + TIMED_RUNS):
        start = time.perf_counter()
        row = (x @ x)[-1].cpu()  # The copy waits for the device.
        seconds = time.perf_counter() - start
        torch.testing.assert_close(row.double(), expected, rtol=0, atol=1e-3)
        if run > 0:
            print(seconds, flush=True)


if __name__ == "__main__":
    main()
