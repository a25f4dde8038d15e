"""The classifier of classifier.mojo, through wick's Python package."""

from std.python import Python, PythonObject
from std.sys import argv


def network(nn: PythonObject) raises -> PythonObject:
    return nn.Sequential(
        nn.Linear(2, 5), nn.ReLU(), nn.Linear(5, 5), nn.ReLU(), nn.Linear(5, 2)
    ).to("auto")


def main() raises:
    var path = String(argv()[1]) if len(argv()) > 1 else "model.pth"
    var wick = Python.import_module("wick")
    var nn = wick.nn
    wick.manual_seed(1)
    var points = wick.randn(256, 2, device="auto")
    var sides = points.select(1, 0).gt(points.select(1, 1)).long()

    var model = network(nn)
    var optimizer = wick.optim.Adam(model.parameters(), lr=0.01)
    var criterion = nn.CrossEntropyLoss()
    for step in range(1, 201):
        optimizer.zero_grad()
        var loss = criterion(model(points), sides)
        loss.backward()
        optimizer.step()
        if step % 50 == 0:
            print("step", step, "loss", round(Float64(py=loss.item()), 4))
    wick.save(model.state_dict(), path)

    var restored = network(nn)
    restored.load_state_dict(wick.load(path))
    var query = wick.tensor(Python.list(1.5, -1.5), device="auto").unsqueeze(0)
    var logits = restored(query).detach()
    print("class", logits.argmax().item(), "on", logits.device)
    print("probabilities", logits.softmax(1))
