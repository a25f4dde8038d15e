"""Python objects to and from the C library's trees of values, by pickle's protocols."""

from __future__ import annotations

import _compat_pickle
import collections
import contextlib
import copyreg
import enum
import importlib
import pickle
import types
from collections.abc import Mapping
from typing import Any

from wick import _C, _types
from wick._tensor import Tensor
from wick.nn.parameter import Buffer, Parameter


class Kind(enum.IntEnum):
    """As in C."""

    NONE, BOOL, INT, REAL, DTYPE, TENSOR, PARAMETER, REFERENCE = range(8)
    TEXT, BYTES, BIG_INT, DEVICE, GLOBAL = range(8, 13)
    LIST, TUPLE, SIZE, OBJECT, DICT, ORDERED_DICT = range(13, 19)


_PLAIN_KINDS: dict[type, Kind] = {
    type(None): Kind.NONE,
    bool: Kind.BOOL,
    int: Kind.INT,
    float: Kind.REAL,
    bytes: Kind.BYTES,
    _types.dtype: Kind.DTYPE,
    Tensor: Kind.TENSOR,
    Buffer: Kind.TENSOR,
    list: Kind.LIST,
    tuple: Kind.TUPLE,
    _types.Size: Kind.SIZE,
    dict: Kind.DICT,
    collections.OrderedDict: Kind.ORDERED_DICT,
}


def _moved(module: str, old_package: str, new_package: str) -> str:
    """Files say `torch` where the program says `wick`, so that both can read them."""
    package, dot, rest = module.partition(".")
    return new_package + dot + rest if package == old_package else module


def _import(module: str, name: str) -> Any:
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


def _check_importable(obj: object, module: str, name: str) -> None:
    try:
        is_found = _import(module, name) is obj
    except (ImportError, AttributeError):
        is_found = False
    if not is_found:
        raise pickle.PicklingError(f"cannot save {obj!r}: it cannot be imported as {module}.{name}")
    if module.partition(".")[0] == "torch":
        raise pickle.PicklingError(f"cannot save PyTorch's own {module}.{name}; convert it first")


def _reduce(obj: object) -> str | tuple[Any, ...]:
    """A global's name, or the parts of an object."""
    if isinstance(obj, (type, types.FunctionType)):
        return obj.__qualname__
    reducer = copyreg.dispatch_table.get(type(obj))
    return reducer(obj) if reducer else obj.__reduce_ex__(2)


def _classify(obj: Any) -> tuple[Kind, Any]:
    """The kind of value for `obj`, and its payload or the objects that go into it."""
    kind = Kind.PARAMETER if isinstance(obj, Parameter) else _PLAIN_KINDS.get(type(obj))
    if kind is Kind.INT and not -(2**63) <= obj < 2**63:
        return Kind.BIG_INT, obj.to_bytes(obj.bit_length() // 8 + 1, "little", signed=True)
    if kind is not None:
        return kind, obj
    if type(obj) is str:
        return Kind.TEXT, obj.encode(errors="surrogatepass")
    if type(obj) is _types.device:
        return Kind.DEVICE, str(obj).encode()

    parts = _reduce(obj)
    if isinstance(parts, str):
        module = pickle.whichmodule(obj, parts)  # type: ignore[attr-defined]
        _check_importable(obj, module, parts)
        owner, _, name = parts.rpartition(".")
        if owner:  # protocol 2 has no dotted names
            return Kind.OBJECT, (getattr, (_import(module, owner), name))
        return Kind.GLOBAL, f"{_moved(module, 'wick', 'torch')}:{name}".encode()
    function, arguments, state, items, entries, setter = (*parts, None, None, None, None)[:6]
    if setter is not None:
        raise pickle.PicklingError(f"cannot save a {type(obj).__name__}: it has a state setter")
    return Kind.OBJECT, (function, arguments, state, items and [*items], entries and dict(entries))


class Encoder:
    """Makes one tree, in which an object that appears twice is one value."""

    def __init__(self) -> None:
        self._made: dict[int, tuple[_C.Handle, object]] = {}  # holding an object keeps its id
        self._unfinished: set[int] = set()

    def encode(self, obj: object) -> _C.Handle:
        if id(obj) in self._made:
            value = self._made[id(obj)][0]
            return _C.new_value(Kind.REFERENCE, value) if id(obj) in self._unfinished else value
        kind, payload = _classify(obj)
        value = _C.new_value(kind, payload)
        self._made[id(obj)] = value, obj
        self._unfinished.add(id(obj))
        if kind >= Kind.DICT:
            for key, item in payload.items():
                key_value = self.encode(key)
                _C.add_value(value, self.encode(item), key_value)
        elif kind >= Kind.LIST:
            for item in payload:
                _C.add_value(value, self.encode(item))
        if kind in (Kind.TENSOR, Kind.PARAMETER, Kind.ORDERED_DICT) and vars(obj):
            _C.set_value_attributes(value, self.encode(dict(vars(obj))))
        self._unfinished.remove(id(obj))
        return value


# What the tree calls in place of a class's `__new__`.
_CONSTRUCTORS = (("copyreg", "__newobj__"), ("copyreg", "__newobj_ex__"))


def _refusal(name: str) -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"Weights only load failed: the file needs {name}, and calling that could run any code. "
        "If you trust it, allow it with wick.serialization.add_safe_globals or safe_globals; "
        "if you trust the whole file, pass weights_only=False"
    )


def _python3_name(module: str, name: str) -> tuple[str, str]:
    """Protocol 2 has Python 2's names, such as `__builtin__.xrange`."""
    renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
    return _compat_pickle.NAME_MAPPING.get((module, name), renamed)


def _import_own(module: str, name: str) -> Any:
    """A file names the module that defines a class, where wick may have only the package that
    exports it: `torch.optim.adam.Adam` is `wick.optim.Adam`."""
    ours = _moved(module, "torch", "wick")
    package = ours.rpartition(".")[0]
    for place in (ours, package) if "." in package else (ours,):
        with contextlib.suppress(ImportError, AttributeError):
            return _import(place, name)
    raise pickle.UnpicklingError(f"wick has no {module}.{name}")


def _set_state(obj: Any, state: Any) -> None:
    if hasattr(obj, "__setstate__"):
        obj.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(obj).update(attributes)
    for name, item in slots.items():
        setattr(obj, name, item)


class Decoder:
    """Makes the objects of one tree. `allowed` has the only globals that it may use, by their full
    names; with None it imports and calls whatever the tree names."""

    def __init__(self, allowed: Mapping[str, object] | None) -> None:
        self._allowed = allowed
        self._made: dict[int, Any] = {}
        self._begun: set[int] = set()

    def decode(self, value: _C.Handle) -> Any:
        identity, kind, payload, attributes = _C.read_value(value)
        if identity in self._made:
            return self._made[identity]
        if kind == Kind.OBJECT:
            return self._decode_object(identity, *payload)

        # A tuple that contains itself is finished on the way, and that one counts.
        obj = self._made.setdefault(identity, self._create(kind, payload))
        if kind >= Kind.DICT:
            for key, item in payload:
                key_object = self.decode(key)
                obj[key_object] = self.decode(item)
        elif kind == Kind.LIST:
            obj += map(self.decode, payload)
        if attributes is not None:
            vars(obj).update(self.decode(attributes))
        return obj

    def _create(self, kind: int, payload: Any) -> Any:
        """Lists and dicts start empty."""
        match kind:
            case Kind.PARAMETER:
                return Parameter(payload, payload.requires_grad)
            case Kind.REFERENCE:
                return self.decode(payload)
            case Kind.TEXT:
                return payload.decode(errors="surrogatepass")
            case Kind.BIG_INT:
                return int.from_bytes(payload, "little", signed=True)
            case Kind.DEVICE:
                return _types.device(payload.decode())
            case Kind.GLOBAL:
                return self._find(*payload.decode().split(":", 1))
            case Kind.TUPLE:
                return tuple([self.decode(item) for item in payload])
            case Kind.SIZE:
                return _types.Size(map(self.decode, payload))
            case Kind.LIST:
                return []
            case Kind.DICT:
                return {}
            case Kind.ORDERED_DICT:
                return collections.OrderedDict()
        return payload

    def _find(self, module: str, name: str) -> Any:
        module, name = _python3_name(module, name)
        ours = _moved(module, "torch", "wick")
        if self._allowed is None or (module, name) in _CONSTRUCTORS:
            return _import(module, name) if ours == module else _import_own(module, name)
        for path in (f"{ours}.{name}", f"{module}.{name}"):
            if path in self._allowed:
                return self._allowed[path]
        raise _refusal(f"{module}.{name}")

    def _require(self, obj: object) -> None:
        if self._allowed is not None and not any(obj is known for known in self._allowed.values()):
            raise _refusal(repr(obj))

    def _decode_object(self, identity: int, *parts: _C.Handle) -> Any:
        if identity in self._begun:
            raise pickle.UnpicklingError("an object is among the things that it is made from")
        self._begun.add(identity)
        function, arguments = self.decode(parts[0]), self.decode(parts[1])
        is_new = any(function is getattr(copyreg, name) for _, name in _CONSTRUCTORS)
        self._require(arguments[0] if is_new else function)
        if function is bytearray and arguments and isinstance(arguments[0], (int, Tensor)):
            raise pickle.UnpicklingError("the file asks for a bytearray by its size alone")
        obj = self._made[identity] = function(*arguments)

        items, entries = self.decode(parts[3]), self.decode(parts[4])
        if items:
            self._require(type(obj))
            obj.extend(items)
        for key, item in (entries or {}).items():
            self._require(type(obj))
            obj[key] = item
        state = self.decode(parts[2])
        if state is not None:
            self._require(type(obj))
            _set_state(obj, state)
        return obj
