"""A vectorised environment: in each arena, a puck with inertia is steered towards a target."""

import torch
from torch import Tensor

OBSERVATIONS = 6
ACTIONS = 9

THRUST = 0.03
DRAG = 0.7
TARGET_RADIUS = 0.1
EPISODE_STEPS = 100


class Arenas:
    """An action is a push in one of eight directions, or none. An arena starts again as soon as its episode ends."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.pushes = THRUST * torch.tensor([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], device=device)
        self.velocity = torch.zeros(count, 2, device=device)
        self.position = self.random_places()
        self.target = self.random_places()
        self.age = torch.randint(EPISODE_STEPS, (count,), device=device)

    def random_places(self) -> Tensor:
        return 2 * torch.rand_like(self.velocity) - 1

    def distance(self) -> Tensor:
        return (self.target - self.position).norm(dim=1)

    def observe(self) -> Tensor:
        return torch.cat([self.position, 10 * self.velocity, self.target - self.position], dim=1)

    def step(self, action: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the reward, which is for coming closer and for arriving, and whether the episode has ended."""
        before = self.distance()
        self.velocity = DRAG * self.velocity + self.pushes[action]
        self.position = (self.position + self.velocity).clamp(-1, 1)
        self.age += 1
        after = self.distance()
        arrived = after < TARGET_RADIUS
        reward = 10 * (before - after) + arrived.float()

        done = arrived | (self.age >= EPISODE_STEPS)
        self.target = torch.where(done[:, None], self.random_places(), self.target)
        self.velocity = self.velocity.masked_fill(done[:, None], 0)
        self.age = self.age.masked_fill(done, 0)
        return reward, done
