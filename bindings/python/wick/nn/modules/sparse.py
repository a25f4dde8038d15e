"""The embedding layer."""

from __future__ import annotations

from wick._C import ops
from wick.errors import OutOfRangeError, ShapeError
from wick.nn import functional as F
from wick.nn.modules._layer import Layer
from wick.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self

    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType


class Embedding(Layer):
    """A table of rows, looked up by index. Its gradient is dense, whatever `sparse` says."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        if padding_idx is not None:
            if not -num_embeddings <= padding_idx < num_embeddings:
                raise OutOfRangeError(f"padding_idx {padding_idx} is outside {num_embeddings} rows")
            padding_idx %= num_embeddings
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        shape = num_embeddings, embedding_dim
        if _weight is None:
            self._adopt(
                ops.nn_embedding(*shape, padding_idx, device=device, dtype=dtype), ("weight",)
            )
            self.weight.requires_grad = not _freeze
        elif _weight.shape == shape:
            self.register_parameter("weight", Parameter(_weight, not _freeze))
        else:
            raise ShapeError(f"the weight has shape {list(_weight.shape)}, not {list(shape)}")

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer over the memory of `embeddings`, which is trained only if not `freeze`."""
        if embeddings.ndim != 2:
            raise ShapeError(f"embeddings must be a matrix, not {list(embeddings.shape)}")
        rows, columns = embeddings.shape
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        return cls(rows, columns, *options, _weight=embeddings, _freeze=freeze)

    def reset_parameters(self) -> None:
        ops.reset_embedding(self.weight, self.padding_idx)

    def forward(self, input: Tensor) -> Tensor:
        options = self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq
        return F.embedding(input, self.weight, *options)

    def extra_repr(self) -> str:
        changed = self._changed(
            padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False
        )
        return f"{self.num_embeddings}, {self.embedding_dim}{changed}"
