"""Recurrent layers and their cells."""

from __future__ import annotations

from wick._C import ops
from wick.errors import ArgumentError, DTypeError
from wick.nn.modules._layer import Layer
from wick.nn.utils.rnn import PackedSequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from wick._C import Handle
    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType
    from wick.nn.parameter import Parameter


_CELL_WEIGHTS = "weight_ih", "weight_hh", "bias_ih", "bias_hh"


class _Recurrent(Layer):
    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def reset_parameters(self) -> None:
        ops.reset_recurrent(list(self.parameters()), self.hidden_size)


class RNNBase(_Recurrent):
    """A stack of recurrent layers, which takes a tensor or a PackedSequence."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        for name, flag in (("bias", bias), ("batch_first", batch_first)):
            if not isinstance(flag, bool):
                raise DTypeError(f"{name} must be a bool, not a {type(flag).__name__}")
        if isinstance(dropout, bool):
            raise ArgumentError(f"dropout must be a probability, not {dropout}")
        self.mode, self.num_layers, self.batch_first = mode, num_layers, batch_first
        self.dropout, self.bidirectional, self.proj_size = (
            float(dropout),
            bool(bidirectional),
            proj_size,
        )
        layer = self._construct(device, dtype)
        kinds = _CELL_WEIGHTS[: 4 if bias else 2] + ("weight_hr",) * (proj_size > 0)
        self._all_weights = [
            [f"{kind}_l{index}{suffix}" for kind in kinds]
            for index in range(num_layers)
            for suffix in ("", "_reverse")[: 2 if bidirectional else 1]
        ]
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self._adopt(layer, self._flat_weights_names)

    def _construct(self, device: Device, dtype: DType | None) -> Handle:
        sizes = self.input_size, self.hidden_size, self.num_layers
        flags = "bias", "batch_first", "dropout", "bidirectional"
        options = {name: getattr(self, name) for name in flags}
        options.update(device=device, dtype=dtype)
        if self.mode == "LSTM":
            return ops.nn_lstm(*sizes, proj_size=self.proj_size, **options)
        if self.proj_size:
            raise ArgumentError(f"only an LSTM has a proj_size, and this is a {self.mode}")
        if self.mode == "GRU":
            return ops.nn_gru(*sizes, **options)
        return ops.nn_rnn(*sizes, self.mode.removeprefix("RNN_").lower(), **options)

    @property
    def all_weights(self) -> list[list[Parameter]]:
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def flatten_parameters(self) -> None:
        """Nothing needs doing: the kernels take the weights wherever they lie."""

    def _run(self, function: Callable[..., Any], input: Any, hx: Any) -> tuple[Any, ...]:
        """The output, of the same kind as `input`, followed by the last states."""
        weights = [getattr(self, name) for name in self._flat_weights_names]
        options = self.bias, self.num_layers, self.dropout, self.training, self.bidirectional
        if not isinstance(input, PackedSequence):
            return tuple(function(input, hx, weights, *options, self.batch_first))
        order = {"batch_sizes": input.batch_sizes, "sorted_indices": input.sorted_indices}
        output, *states = function(input.data, hx, weights, *options, **order)
        return input._replace(data=output), *states

    def extra_repr(self) -> str:
        changed = self._changed(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )
        return f"{self.input_size}, {self.hidden_size}{changed}"


class RNN(RNNBase):
    """Maps `(input, h_0)` to `(output, h_n)`, with `tanh` or `relu`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            f"RNN_{nonlinearity}".upper(), input_size, hidden_size, num_layers, *args, **kwargs
        )
        self.nonlinearity = nonlinearity

    def forward(self, input: Any, hx: Tensor | None = None) -> Any:
        return self._run(ops.rnn_tanh if self.mode == "RNN_TANH" else ops.rnn_relu, input, hx)


class GRU(RNNBase):
    """Maps `(input, h_0)` to `(output, h_n)`. It takes the arguments of RNNBase after `mode`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)

    def forward(self, input: Any, hx: Tensor | None = None) -> Any:
        return self._run(ops.gru, input, hx)


class LSTM(RNNBase):
    """Maps `(input, (h_0, c_0))` to `(output, (h_n, c_n))`, with the arguments of GRU."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, tuple[Tensor, Tensor]]:
        output, h, c = self._run(ops.lstm, input, () if hx is None else tuple(hx))
        return output, (h, c)


class RNNCellBase(_Recurrent):
    """One step of a recurrent layer. The state defaults to zeros."""

    def _adopt_cell(self, layer: Handle) -> None:
        for name in _CELL_WEIGHTS:
            self.register_parameter(name, None)
        self._adopt(layer, _CELL_WEIGHTS[: 4 if self.bias else 2])

    def _weights(self) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None]:
        return self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}{self._changed(bias=True)}"


class RNNCell(RNNCellBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self.nonlinearity = nonlinearity
        layer = ops.nn_rnn_cell(input_size, hidden_size, bias, nonlinearity, device, dtype)
        self._adopt_cell(layer)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        step = ops.rnn_tanh_cell if self.nonlinearity == "tanh" else ops.rnn_relu_cell
        return step(input, hx, *self._weights())

    def extra_repr(self) -> str:
        return super().extra_repr() + self._changed(nonlinearity="tanh")


class GRUCell(RNNCellBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._adopt_cell(ops.nn_gru_cell(input_size, hidden_size, bias, device, dtype))

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return ops.gru_cell(input, hx, *self._weights())


class LSTMCell(RNNCellBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._adopt_cell(ops.nn_lstm_cell(input_size, hidden_size, bias, device, dtype))

    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Tensor]:
        h, c = ops.lstm_cell(input, () if hx is None else tuple(hx), *self._weights())
        return h, c
