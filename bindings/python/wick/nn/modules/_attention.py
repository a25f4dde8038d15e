"""The multi-head attention layer."""

from __future__ import annotations

from wick._C import ops
from wick.nn import functional as F
from wick.nn.modules._layer import Layer
from wick.nn.modules.linear import NonDynamicallyQuantizableLinear

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType


_PROJECTIONS = "in_proj_weight", "q_proj_weight", "k_proj_weight", "v_proj_weight"


class MultiheadAttention(Layer):
    """Maps query, key and value to `(output, weights)`. A bool mask is true where it forbids."""

    __module__ = "wick.nn.modules.activation"  # where PyTorch has it, and so where files say it is
    _reset = "_reset_parameters"

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        options = dropout, bool(bias), bool(add_bias_kv), add_zero_attn, kdim, vdim, batch_first
        layer = ops.nn_multihead_attention(embed_dim, num_heads, *options, device, dtype)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self._qkv_same_embed_dim = self.kdim == self.vdim == embed_dim
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.out_proj._adopt(layer, ("weight", "bias"), prefix="out_proj.")
        self._adopt(layer, (*_PROJECTIONS, "in_proj_bias", "bias_k", "bias_v"))

    def _reset_parameters(self) -> None:
        projections = [getattr(self, name) for name in _PROJECTIONS]
        biases = self.in_proj_bias, self.out_proj.bias
        ops.reset_attention(projections, biases, (self.bias_k, self.bias_v))

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Any]:
        output, weights = F.multi_head_attention_forward(
            query,
            key,
            value,
            self.embed_dim,
            self.num_heads,
            self.in_proj_weight,
            self.in_proj_bias,
            self.bias_k,
            self.bias_v,
            self.add_zero_attn,
            self.dropout,
            self.out_proj.weight,
            self.out_proj.bias,
            self.training,
            key_padding_mask,
            need_weights,
            attn_mask,
            not self._qkv_same_embed_dim,
            self.q_proj_weight,
            self.k_proj_weight,
            self.v_proj_weight,
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
            batch_first=self.batch_first,
        )
        return output, weights
