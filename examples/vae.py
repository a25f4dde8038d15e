"""A variational autoencoder learns pictures of one bright square each."""

import wick as torch
import wick.nn.functional as F
from wick import nn
from wick.distributions import Normal, kl_divergence
from wick.utils.data import DataLoader, TensorDataset

SIDE, LATENT = 12, 4


def squares(count: int) -> torch.Tensor:
    corners = torch.randint(0, SIDE - 3, (2, count, 1))
    offsets = torch.arange(SIDE) - corners
    rows, columns = (offsets >= 0) & (offsets < 4)
    return (rows[:, :, None] & columns[:, None, :]).float().flatten(1)


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(SIDE**2, 128), nn.ReLU(), nn.Linear(128, 2 * LATENT))
        self.decode = nn.Sequential(nn.Linear(LATENT, 128), nn.ReLU(), nn.Linear(128, SIDE**2))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """The negative evidence lower bound, in nats a picture."""
        mean, log_deviation = self.encode(pictures).chunk(2, dim=1)
        posterior = Normal(mean, log_deviation.exp())
        logits = self.decode(posterior.rsample())
        surprise = F.binary_cross_entropy_with_logits(logits, pictures, reduction="sum")
        return (surprise + kl_divergence(posterior, Normal(0, 1)).sum()) / len(pictures)


def main() -> None:
    torch.manual_seed(0)
    loader = DataLoader(TensorDataset(squares(2048)), batch_size=64, shuffle=True)
    model = Autoencoder()
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for epoch in range(1, 31):
        for (pictures,) in loader:
            optimizer.zero_grad()
            model(pictures).backward()
            optimizer.step()
        if epoch % 10 == 0:
            with torch.no_grad():
                print(f"epoch {epoch}: held-out loss {model(squares(512)):.2f}")


if __name__ == "__main__":
    main()
