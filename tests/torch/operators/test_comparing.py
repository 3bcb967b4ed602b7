"""The operator runner's comparisons must notice results that are wrong."""

import unittest
from collections.abc import Callable

import torch
from comparing import DRAWS, Mismatch, compare_distributions, compare_layouts, compare_values
from non_unique import CANONICAL
from torch import Tensor


def draws(function: Callable[[], Tensor]) -> list[list[Tensor]]:
    return [[function()] for _ in range(DRAWS)]


class ComparingTest(unittest.TestCase):
    def test_layouts(self) -> None:
        for wrong in ([torch.zeros(3).double()], [torch.zeros(1, 3)], []):
            self.assertRaises(Mismatch, compare_layouts, wrong, [torch.zeros(3)])

    def test_float64_excuses_only_what_the_cpu_also_gets_wrong(self) -> None:
        exact = torch.tensor([1.0, 1e6], dtype=torch.float64)
        rough = torch.tensor([1.001, 1e6])
        self.assertTrue(compare_values([rough], [rough], lambda: None))
        self.assertFalse(compare_values([torch.tensor([0.999, 1e6])], [rough], lambda: [exact]))
        for actual, expected in ((0.99, rough), (torch.nan, rough), (1.001, torch.tensor([1.0, 1.00001e6]))):
            self.assertRaises(Mismatch, compare_values, [torch.tensor([actual, 1e6])], [expected], lambda: [exact])

    def test_distributions(self) -> None:
        torch.manual_seed(0)
        normal = draws(lambda: torch.randn(100))
        compare_distributions(draws(lambda: torch.randn(100)), normal)
        frozen = torch.randn(100)
        for wrong in (
            lambda: torch.randn(100) + 0.1,
            lambda: torch.randn(100) * 1.1,
            lambda: torch.randn(1).expand(100),
            lambda: frozen,
        ):
            self.assertRaises(Mismatch, compare_distributions, draws(wrong), normal)

    def test_ties_may_come_in_any_order_but_only_once(self) -> None:
        x = torch.tensor([2.0, 1.0, 1.0])
        self.assertEqual(CANONICAL["argsort"](torch.tensor([2, 1, 0]), x).tolist(), [1, 1, 2])
        self.assertRaises(Mismatch, CANONICAL["argsort"], torch.tensor([1, 1, 0]), x)


if __name__ == "__main__":
    unittest.main()
