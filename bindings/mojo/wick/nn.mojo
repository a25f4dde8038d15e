"""Layers. Each constructor gives a `Module`."""

from std.ffi import external_call

from . import ops_gen
from ._call import Call, Handle
from .files import Value
from .ops_gen import (
    nn_adaptive_avg_pool1d as AdaptiveAvgPool1d,
    nn_adaptive_avg_pool2d as AdaptiveAvgPool2d,
    nn_adaptive_max_pool1d as AdaptiveMaxPool1d,
    nn_adaptive_max_pool2d as AdaptiveMaxPool2d,
    nn_avg_pool1d as AvgPool1d,
    nn_avg_pool2d as AvgPool2d,
    nn_batch_norm as BatchNorm1d,
    nn_batch_norm as BatchNorm2d,
    nn_bilinear as Bilinear,
    nn_conv1d as Conv1d,
    nn_conv2d as Conv2d,
    nn_conv3d as Conv3d,
    nn_conv_transpose1d as ConvTranspose1d,
    nn_conv_transpose2d as ConvTranspose2d,
    nn_conv_transpose3d as ConvTranspose3d,
    nn_dropout as Dropout,
    nn_dropout2d as Dropout2d,
    nn_elu as ELU,
    nn_embedding as Embedding,
    nn_flatten as Flatten,
    nn_gelu as GELU,
    nn_group_norm as GroupNorm,
    nn_gru as GRU,
    nn_gru_cell as GRUCell,
    nn_instance_norm as InstanceNorm1d,
    nn_instance_norm as InstanceNorm2d,
    nn_layer_norm as LayerNorm,
    nn_leaky_relu as LeakyReLU,
    nn_linear as Linear,
    nn_log_softmax as LogSoftmax,
    nn_lstm as LSTM,
    nn_lstm_cell as LSTMCell,
    nn_max_pool1d as MaxPool1d,
    nn_max_pool2d as MaxPool2d,
    nn_mish as Mish,
    nn_multihead_attention as MultiheadAttention,
    nn_prelu as PReLU,
    nn_relu as ReLU,
    nn_rms_norm as RMSNorm,
    nn_rnn as RNN,
    nn_rnn_cell as RNNCell,
    nn_selu as SELU,
    nn_sequential as Sequential,
    nn_sigmoid as Sigmoid,
    nn_silu as SiLU,
    nn_softmax as Softmax,
    nn_softplus as Softplus,
    nn_tanh as Tanh,
)
from .tensors import Tensor


trait Model:
    """What the trainer trains: a `Module`, or a struct that holds some."""

    def parts(self) raises -> Module:
        """All its modules in a `Sequential`, to be moved, saved and switched
        between training and evaluation."""
        ...

    def __call__(self, input: Tensor) raises -> Tensor:
        ...

    def loss(self, output: Tensor, target: Tensor) raises -> Tensor:
        """The mean over a batch, where the trainer is given no other loss."""
        raise Error("ValueError: name a loss, or give the model one of its own")


struct Module(ImplicitlyCopyable, Model):
    """A layer, or a sequence of them. A copy is the same module."""

    var _handle: Handle

    def __init__(out self, handle: Handle):
        self._handle = handle

    def _bits(self) -> Int:
        return self._handle.bits

    def __call__(self, input: Tensor) raises -> Tensor:
        return ops_gen.forward(self, input)

    def parts(self) raises -> Module:
        return self

    def forward_all(self, inputs: List[Tensor]) raises -> List[Tensor]:
        """All the outputs of a layer that has several, such as an LSTM."""
        return ops_gen.forward_all(self, inputs)

    def parameters(self) raises -> List[Tensor]:
        return ops_gen.module_parameters(self)

    def buffers(self) raises -> List[Tensor]:
        return ops_gen.module_buffers(self)

    def __getitem__(self, name: String) raises -> Tensor:
        """A parameter or buffer, such as "0.weight"."""
        return ops_gen.module_tensor(self, name)

    def train(self, mode: Bool = True) raises:
        ops_gen.module_train(self, mode)

    def eval(self) raises:
        self.train(False)

    def to(
        self, device: String = "", dtype: Optional[DType] = None
    ) raises -> Module:
        """Moves it, and returns it."""
        ops_gen.module_to(self, device, dtype)
        return self

    def state_dict(self) raises -> Value:
        var bits = external_call["wk_module_state", Int](self._bits())
        return Value(Call().handle(bits))

    def load_state_dict(self, state: Value) raises:
        Call().check(
            external_call["wk_module_load_state", Int](
                self._bits(), state._bits()
            )
        )
