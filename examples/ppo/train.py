"""Trains a policy of 2.2 million parameters with PPO. It is ordinary PyTorch: heddle run -- python train.py"""

import argparse
import time
from itertools import pairwise
from typing import NamedTuple

import torch
from arena import ACTIONS, OBSERVATIONS, Arenas
from torch import Tensor, nn
from torch.distributions import Categorical

WIDTHS = (OBSERVATIONS, 1024, 1024, 768, 448)
DISCOUNT = 0.9
GAE_LAMBDA = 0.8
CLIP = 0.2
VALUE_WEIGHT = 0.5
ENTROPY_WEIGHT = 0.01
LEARNING_RATE = 1e-4
MAX_GRADIENT_NORM = 0.5


class Agent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for inputs, outputs in pairwise(WIDTHS):
            self.body.extend([nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.LeakyReLU()])
        self.policy = nn.Linear(WIDTHS[-1], ACTIONS)
        self.value = nn.Linear(WIDTHS[-1], 1)

    def forward(self, observation: Tensor) -> tuple[Categorical, Tensor]:
        features = self.body(observation)
        return Categorical(logits=self.policy(features)), self.value(features).squeeze(-1)


class Batch(NamedTuple):
    observation: Tensor
    action: Tensor
    log_probability: Tensor
    advantage: Tensor
    value_target: Tensor


def collect(agent: Agent, arenas: Arenas, steps: int) -> tuple[Batch, float]:
    """Plays in every arena, and returns the experience and the mean reward of a step."""
    history = []
    with torch.no_grad():
        for _ in range(steps):
            observation = arenas.observe()
            policy, value = agent(observation)
            action = policy.sample()
            history.append((observation, action, policy.log_prob(action), value, *arenas.step(action)))
        _, next_value = agent(arenas.observe())
    observations, actions, log_probabilities, values, rewards, dones = map(torch.stack, zip(*history, strict=True))

    advantages = torch.zeros_like(rewards)
    advantage = torch.zeros_like(next_value)
    for step in reversed(range(steps)):
        discount = DISCOUNT * (1 - dones[step].float())
        advantage = rewards[step] + discount * (next_value + GAE_LAMBDA * advantage) - values[step]
        advantages[step] = advantage
        next_value = values[step]

    columns = observations, actions, log_probabilities, advantages, advantages + values
    return Batch(*(column.flatten(0, 1) for column in columns)), rewards.mean().item()


def ppo_loss(agent: Agent, batch: Batch) -> Tensor:
    policy, value = agent(batch.observation)
    advantage = (batch.advantage - batch.advantage.mean()) / (batch.advantage.std() + 1e-8)
    ratio = (policy.log_prob(batch.action) - batch.log_probability).exp()
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
    value_loss = nn.functional.mse_loss(value, batch.value_target)
    return VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * policy.entropy().mean()


def learn(agent: Agent, optimizer: torch.optim.Optimizer, batch: Batch, minibatch: int) -> float:
    """One epoch. Returns its mean loss."""
    losses = []
    for rows in torch.randperm(len(batch.action), device=batch.action.device).split(minibatch):
        loss = ppo_loss(agent, Batch(*(column[rows] for column in batch)))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--device", type=torch.device, default="cuda", help="where to train")
    parser.add_argument("--iterations", type=int, default=4, help="rounds of playing and learning")
    parser.add_argument("--arenas", type=int, default=2048, help="played at once")
    parser.add_argument("--steps", type=int, default=32, help="in each arena in an iteration")
    parser.add_argument("--minibatch", type=int, default=2048, help="steps for each update")
    parser.add_argument("--seed", type=int, default=0, help="of all random numbers")
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    agent = Agent().to(options.device)
    arenas = Arenas(options.arenas, options.device)
    optimizer = torch.optim.Adam(agent.parameters(), lr=LEARNING_RATE)
    steps = options.arenas * options.steps
    parameters = sum(parameter.numel() for parameter in agent.parameters())
    name = torch.cuda.get_device_name(options.device) if options.device.type == "cuda" else options.device
    print(f"PPO on {name}: {parameters:,} parameters, {steps:,} steps in an iteration", flush=True)

    for iteration in range(1, options.iterations + 1):
        start = time.perf_counter()
        batch, reward = collect(agent, arenas, options.steps)
        loss = learn(agent, optimizer, batch, options.minibatch)
        speed = steps / (time.perf_counter() - start)
        print(f"iteration {iteration}  reward {reward:.3f}  loss {loss:.3f}  steps/s {speed:.0f}", flush=True)


if __name__ == "__main__":
    main()
