"""A small GPT learns the times tables from text, and is then asked to continue one."""

import wick as torch
import wick.nn.functional as F
from wick import nn

TEXT = "".join(f"{a}*{b}={a * b};" for a in range(2, 10) for b in range(2, 10))
LETTERS = sorted(set(TEXT))
CONTEXT, WIDTH, HEADS = 16, 48, 4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            self.project(self.norm(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        )
        seen = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.mix(seen.transpose(1, 2).flatten(2))
        return torch.add(x, self.mlp(x))


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.letters = nn.Embedding(len(LETTERS), WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(CONTEXT, WIDTH))
        self.blocks = nn.Sequential(Block(), Block(), nn.LayerNorm(WIDTH))
        nn.init.normal_(self.letters.weight, std=0.1)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.blocks(self.letters(tokens) + self.positions[: tokens.size(1)])
        return F.linear(x, self.letters.weight)  # the output shares the embedding's weights


def encode(text: str) -> torch.Tensor:
    return torch.tensor([LETTERS.index(letter) for letter in text])


@torch.no_grad()
def continuation(model: GPT, text: str, length: int, temperature: float = 0.3) -> str:
    for _ in range(length):
        logits = model(encode(text[-CONTEXT:])[None])[0, -1]
        text += LETTERS[torch.multinomial(F.softmax(logits / temperature, dim=0), 1)]
    return text


def main() -> None:
    torch.manual_seed(0)
    windows = encode(TEXT).unfold(0, CONTEXT + 1, 1)
    model, steps = GPT(), 500
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=steps)
    for step in range(1, steps + 1):
        batch = windows[torch.randint(len(windows), (24,))]
        loss = F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    print(continuation(model.eval(), "7*2=14;7*3=", 24))


if __name__ == "__main__":
    main()
