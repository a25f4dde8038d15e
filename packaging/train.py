"""Train on the device that is named, and fail unless the model learns and can be loaded again."""

import sys

import wick

device = sys.argv[1]
wick.manual_seed(0)
x = wick.randn(256, 12, device=device)
y = x[:, :3].argmax(1)
model = wick.nn.Linear(12, 3).to(device)
optimizer = wick.optim.Adam(model.parameters(), lr=0.05)
for _ in range(100):
    optimizer.zero_grad()
    wick.nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()

wick.save(model.state_dict(), "model.pt")
loaded = wick.nn.Linear(12, 3)
loaded.load_state_dict(wick.load("model.pt", map_location="cpu"))
accuracy = (loaded(x.cpu()).argmax(1) == y.cpu()).float().mean().item()
print(f"An accuracy of {accuracy:.3f} on {model.weight.device}")
sys.exit(accuracy < 0.95)
