"""Data loading, DLPack, and the handles of hooks."""

from wick import _lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick.utils import data as data, dlpack as dlpack, hooks as hooks
else:
    __getattr__, __dir__ = _lazy.lookups(__name__, ("data", "dlpack", "hooks"), {})
