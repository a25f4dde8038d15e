"""What `fit` and `find_lr` return."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

Path = str | os.PathLike[str]


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plotting needs matplotlib: pip install matplotlib") from error
    return pyplot


def _present(figure: Any, path: Path | None) -> Any:
    if path is not None:
        figure.savefig(path)
        _pyplot().close(figure)
    elif figure.canvas.required_interactive_framework:
        _pyplot().show()
    return figure


def _literally(text: str) -> str:
    return text.replace("$", r"\$")


@dataclass(repr=False)
class History:
    """`metrics` has a list for each name, such as "valid_loss", with a value for each epoch."""

    metrics: dict[str, list[float]]
    epochs: int
    stopped: bool
    """Whether a callback ended the run."""
    interrupted: bool
    best_epoch: int | None
    """The epoch, counting from 1, whose weights `KeepBestModel` put back."""

    def __repr__(self) -> str:
        last = "".join(f", {name}={own[-1]:.4g}" for name, own in self.metrics.items() if own)
        return f"History(epochs={self.epochs}{', interrupted=True' * self.interrupted}{last})"

    def plot(self, path: Path | None = None) -> Any:
        """Draws each metric by epoch, shows or saves that, and returns matplotlib's figure."""
        panels: dict[str, dict[str, list[float]]] = {}
        for name, values in self.metrics.items():
            part, _, title = name.partition("_")
            part, title = (part, title) if part in ("train", "valid") else ("", name)
            panels.setdefault(title, {})[part] = values
        size = (7, 0.5 + 2.3 * len(panels))
        figure, rows = _pyplot().subplots(
            len(panels), sharex=True, squeeze=False, figsize=size, layout="constrained"
        )
        for (axes,), (title, curves) in zip(rows, panels.items(), strict=True):
            for part, values in curves.items():
                axes.plot(range(1, len(values) + 1), values, marker=".", label=part)
            axes.set_ylabel(_literally(title))
            if any(curves):
                axes.legend()
        axes.set_xlabel("epoch")
        axes.xaxis.get_major_locator().set_params(integer=True)
        return _present(figure, path)


@dataclass
class RateSweep:
    """The loss at each learning rate. `suggestion` is None if the loss never fell."""

    suggestion: float | None
    lr: list[float] = field(repr=False)
    loss: list[float] = field(repr=False)
    smoothed_loss: list[float] = field(repr=False)

    def plot(self, path: Path | None = None) -> Any:
        """Draws the loss by rate, shows or saves that, and returns matplotlib's figure."""
        figure, axes = _pyplot().subplots(layout="constrained")
        axes.plot(self.lr, self.smoothed_loss, label="smoothed")
        axes.set_ylim(axes.get_ylim())  # the last losses may be huge
        axes.plot(self.lr, self.loss, ":", label="each batch")
        if self.suggestion is not None:
            axes.axvline(self.suggestion, color="gray", label=f"suggestion: {self.suggestion:.2g}")
        axes.set(xscale="log", xlabel="learning rate", ylabel="loss")
        axes.legend()
        return _present(figure, path)
