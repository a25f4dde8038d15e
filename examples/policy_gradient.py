"""REINFORCE teaches a policy to steer a sliding puck to the origin, in many episodes at once."""

import wick as torch
from wick import nn
from wick.distributions import Categorical

EPISODES, STEPS, DISCOUNT = 64, 20, 0.9


def play(policy: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    """The log-probability of each push, and the reward that followed it: [steps, episodes]."""
    position, velocity = 2 * torch.rand(EPISODES) - 1, torch.zeros(EPISODES)
    log_probs, rewards = [], []
    for _ in range(STEPS):
        choices = Categorical(logits=policy(torch.stack([position, 5 * velocity], dim=1)))
        push = choices.sample()  # left, none or right
        velocity = velocity + 0.05 * (push - 1)
        position = position + velocity
        log_probs.append(choices.log_prob(push))
        rewards.append(-position.abs())
    return torch.stack(log_probs), torch.stack(rewards)


def main() -> None:
    torch.manual_seed(0)
    policy = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 3))
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.02)
    ahead = torch.arange(STEPS) - torch.arange(STEPS)[:, None]
    discounts = (DISCOUNT**ahead).triu()
    for update in range(101):
        log_probs, rewards = play(policy)
        returns = discounts @ rewards
        advantages = (returns - returns.mean(1, keepdim=True)) / returns.std(1, keepdim=True)
        optimizer.zero_grad()
        (-log_probs * advantages).mean().backward()
        optimizer.step()
        if update % 25 == 0:
            print(f"update {update}: final distance {-rewards[-1].mean():.3f}")


if __name__ == "__main__":
    main()
