"""The modules, in files with PyTorch's names. Each file is imported at first use."""

from wick import _lazy

_CLASSES_BY_FILE = {
    "activation": "ReLU SELU SiLU Mish Hardsigmoid Hardswish LeakyReLU ELU CELU Threshold "
    "Hardtanh ReLU6 Sigmoid Tanh LogSigmoid Softsign Tanhshrink GELU Softplus "
    "Hardshrink Softshrink PReLU GLU Softmax LogSoftmax Softmin Softmax2d MultiheadAttention",
    "batchnorm": "BatchNorm1d BatchNorm2d BatchNorm3d",
    "container": "Sequential ModuleList ModuleDict ParameterList ParameterDict",
    "conv": "Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d ConvTranspose3d",
    "distance": "CosineSimilarity PairwiseDistance",
    "dropout": "Dropout Dropout1d Dropout2d Dropout3d",
    "flatten": "Flatten Unflatten",
    "fold": "Unfold Fold",
    "instancenorm": "InstanceNorm1d InstanceNorm2d InstanceNorm3d",
    "linear": "Identity Linear Bilinear",
    "loss": "L1Loss MSELoss SmoothL1Loss HuberLoss NLLLoss CrossEntropyLoss BCELoss "
    "BCEWithLogitsLoss KLDivLoss PoissonNLLLoss GaussianNLLLoss MarginRankingLoss "
    "CosineEmbeddingLoss TripletMarginLoss",
    "module": "Module",
    "normalization": "LayerNorm RMSNorm GroupNorm",
    "padding": "ConstantPad1d ConstantPad2d ConstantPad3d ZeroPad1d ZeroPad2d ZeroPad3d "
    "ReflectionPad1d ReflectionPad2d ReflectionPad3d ReplicationPad1d ReplicationPad2d "
    "ReplicationPad3d CircularPad1d CircularPad2d CircularPad3d",
    "pixelshuffle": "PixelShuffle PixelUnshuffle",
    "pooling": "MaxPool1d MaxPool2d MaxPool3d AvgPool1d AvgPool2d AvgPool3d AdaptiveAvgPool1d "
    "AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d",
    "rnn": "RNNBase RNN GRU LSTM RNNCellBase RNNCell GRUCell LSTMCell",
    "sparse": "Embedding",
    "transformer": "TransformerEncoderLayer TransformerDecoderLayer TransformerEncoder "
    "TransformerDecoder Transformer",
    "upsampling": "Upsample UpsamplingNearest2d UpsamplingBilinear2d",
    "utils": "",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick.nn.modules.activation import *  # noqa: F403
    from wick.nn.modules.batchnorm import *  # noqa: F403
    from wick.nn.modules.container import *  # noqa: F403
    from wick.nn.modules.conv import *  # noqa: F403
    from wick.nn.modules.distance import *  # noqa: F403
    from wick.nn.modules.dropout import *  # noqa: F403
    from wick.nn.modules.flatten import *  # noqa: F403
    from wick.nn.modules.fold import *  # noqa: F403
    from wick.nn.modules.instancenorm import *  # noqa: F403
    from wick.nn.modules.linear import *  # noqa: F403
    from wick.nn.modules.loss import *  # noqa: F403
    from wick.nn.modules.module import *  # noqa: F403
    from wick.nn.modules.normalization import *  # noqa: F403
    from wick.nn.modules.padding import *  # noqa: F403
    from wick.nn.modules.pixelshuffle import *  # noqa: F403
    from wick.nn.modules.pooling import *  # noqa: F403
    from wick.nn.modules.rnn import *  # noqa: F403
    from wick.nn.modules.sparse import *  # noqa: F403
    from wick.nn.modules.transformer import *  # noqa: F403
    from wick.nn.modules.upsampling import *  # noqa: F403
else:
    __all__ = " ".join(_CLASSES_BY_FILE.values()).split()
    __getattr__, __dir__ = _lazy.lookups(__name__, _CLASSES_BY_FILE, _CLASSES_BY_FILE)
