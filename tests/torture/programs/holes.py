"""What stands in a form's holes: operands that exist or are made, and arguments that fit them."""

import math

from programs.program import FLOATS, dtype_of, values_of


class Holes:
    """The holes of one line. `name2` is drawn as `name` is, but apart from it."""

    def __init__(self, draft, text, x):
        self.draft, self.rng, self.text, self.x = draft, draft.rng, text, x
        self.shape, self.own_dtype = self.shape_of(x), dtype_of(draft.variables[x])
        self.ndim, self.numel = len(self.shape), math.prod(self.shape)
        self.drawn = {}

    def __getitem__(self, name):
        if name not in self.drawn:
            if draw := getattr(self, f"draw_{name.removesuffix('2')}", None):
                self.drawn[name] = draw()
            elif hasattr(self, name):
                return getattr(self, name)
        return self.drawn[name]

    # Numbers

    def pick(self, *choices):
        return self.rng.choice(choices)

    def between(self, low, high):
        return self.rng.randint(low, max(low, high))

    def draw_flag(self):
        return self.pick(True, False)

    def draw_whole(self):
        return self.between(-2, 3)

    def draw_number(self):
        return self.pick(0, 1, 2, -1, 3, 0.5, -1.5, 0.25, 1.0, True)

    def draw_dtype(self):
        return f"torch.{self.pick(*self.draft.dtypes)}"

    def draw_reduction(self):
        return self.pick("'none'", "'mean'", "'sum'")

    def draw_combination(self):
        name = self.pick("sum", "prod", "mean", "amax", "amin")
        return f"{name!r}, include_self={self.draw_flag()}"

    # Dimensions and shapes

    def shape_of(self, name):
        return tuple(self.draft.variables[name].shape)

    def draw_d(self):
        """A dimension: the second differs from the first if it can. A few are out of range."""
        if self.rng.random() < 0.005:
            return self.ndim + 1
        count = max(self.ndim, 1)
        others = [d for d in range(-count, count) if (d - self.drawn.get("d", 0.5)) % count]
        return self.pick(*others or [0])

    def draw_dims(self):
        return (
            tuple(self.rng.sample(range(self.ndim), self.between(1, self.ndim))) if self.ndim else 0
        )

    def draw_n(self):
        return self.shape[self["d"] % self.ndim]

    def draw_m(self):
        return self.draft.size()

    def draw_k(self):
        return self.between(0, self["n"])

    def draw_i(self):
        return self.between(-self["n"], self["n"] - 1)

    def draw_order(self):
        return self.rng.sample(range(self.ndim), self.ndim)

    def factors(self, count):
        first = self.pick(*[f for f in range(1, min(count, 64) + 1) if count % f == 0] or [1])
        return first, count // first

    def draw_reshaped(self):
        first, rest = self.factors(self.numel)
        return self.pick((self.numel,), (first, rest), (first, *self.factors(rest)))

    def draw_expanded(self):
        sizes = [self.between(1, 3) if size == 1 else size for size in self.shape]
        return (*self.pick((), (2,)), *sizes)

    def draw_resized(self):
        at = self["d"] % self.ndim
        return (*self.shape[:at], self["m"], *self.shape[at + 1 :])

    def draw_strided(self):
        """The arguments of `as_strided` for a view that stays within x, and may overlap itself."""
        rows, strides = self.between(1, 3), (self.between(0, 3), self.between(1, 2))
        room = self.numel - 1 - (rows - 1) * strides[0] - strides[1]
        return f"({rows}, 2), {strides}, {self.between(0, room)}"

    # Subscripts

    def _subscript(self, size):
        bounds = [self.pick("", self.between(-size, size)) for _ in range(2)]
        position = self.between(-size, size - 1)
        return self.pick(":", "1:", "::2", "{}:{}".format(*bounds), str(position))

    def _key(self, subscript):
        count = self.between(0, self.ndim)
        from_back = self.rng.random() < 0.3
        sizes = self.shape[self.ndim - count :] if from_back else self.shape[:count]
        items = [subscript(size) for size in sizes]
        if self.rng.random() < 0.2:
            items.insert(self.between(0, count), "None")
        return ", ".join(["..."] * from_back + items) or "..."

    def draw_basic_key(self):
        return self._key(self._subscript)

    def draw_key(self):
        def subscript(size):
            if size == 0 or self.draw_flag():
                return self._subscript(size)
            shape = self.pick((self["m"],), (self["m"],), (2, 1))
            return self.draft.given(shape, "int64", low=-size, high=size - 1)

        return self._key(subscript)

    def selected(self, key):
        return tuple(eval(f"{self.x}[{key}]", self.draft.variables).shape)

    # Operands

    def _operand(self, shape, dtype, fits=None):
        """Mostly a variable that fits, if there is one, and else a new input."""
        known = self.draft.choose(fits or (lambda t: (t.shape, dtype_of(t)) == (shape, dtype)))
        return known if known and self.rng.random() < 0.7 else self.draft.operand(shape, dtype)

    def of(self, *shape):
        return self._operand(shape, self.own_dtype)

    def draw_same(self):
        return self.of(*self.shape)

    def draw_square(self):
        return self.of(self.shape[-1], self.shape[-1])

    def _smaller(self, shape):
        kept = shape[self.pick(0, self.between(0, len(shape))) :]
        return tuple(self.pick(size, size, 1) for size in kept)

    def fitting(self, shape):
        """One of x's dtype that broadcasts to `shape`."""
        return self.of(*self._smaller(shape))

    def _broadcasting(self, may_grow):
        def fits(tensor):
            pairs = zip(reversed(tuple(tensor.shape)), reversed(self.shape), strict=False)
            sizes_fit = all(a in (1, b) or (may_grow and b == 1) for a, b in pairs)
            return sizes_fit and (may_grow or tensor.ndim <= self.ndim)

        dtype = self.pick(self.own_dtype, self.pick(*self.draft.dtypes))
        return self._operand(self._smaller(self.shape), dtype, fits)

    def draw_y(self):
        return self._broadcasting(may_grow=True)

    def draw_into(self):
        return self._broadcasting(may_grow=False)

    def draw_positive(self):
        return self.draft.emit(f"{self.draw_same()}.abs() + 0.5")

    def draw_unit(self):
        return self.draft.emit(f"{self.draw_same()}.sin() * 0.375 + 0.5")

    def draw_divisor(self):
        return self.draft.emit(f"({self.draw_into()}.abs().clamp(max=9) + 1) * {self.pick(1, -1)}")

    def draw_untied(self):
        """Neither library says which of two equal elements it selects."""
        if len(set(values_of(self.draft.variables[self.x]).flat)) == self.numel:
            return self.x
        return self.draft.given(self.shape, "float32", requires_grad=True)

    def mask(self, *shape):
        return self.draft.given(shape, "bool")

    def positions(self, count, *shape):
        return self.draft.given(shape, "int64", low=0, high=max(count - 1, 0))

    def draw_elements(self):
        return self.positions(self["n"], *self["resized"])

    def draw_labels(self):
        return self.positions(self.shape[1], self.shape[0], *self.shape[2:])

    def draw_statistics(self):
        running = (self.draft.given(self.shape[1:2], self.own_dtype, low=0.5) for _ in range(2))
        return ", ".join(running)

    def draw_cell_weights(self):
        rows = self["m"] * (4 if "lstm" in self.text else 3 if "gru" in self.text else 1)
        shapes = (rows, self.shape[-1]), (rows, self["m"]), (rows,), (rows,)
        return ", ".join(self.of(*shape) for shape in shapes)

    one_layer = "True, 1, 0.0, True, False, False"

    # Gradients

    def draw_tracked(self):
        return self.draft.choose(lambda t: not t.is_leaf) or self.draw_leaf()

    def draw_source(self):
        return self.pick(self.draw_leaf, self.draw_leaf, self.draw_inner)()

    def draw_inner(self):
        """Whether one result of an operation is computed from another is up to each library."""
        siblings = set(map(id, self.draft.siblings))
        return (
            self.draft.choose(lambda t: not t.is_leaf and id(t) not in siblings) or self.draw_leaf()
        )

    def draw_leaf(self):
        known = self.draft.choose(lambda t: t.requires_grad and t.is_leaf)
        return known or self.draft.given(self.shape, "float32", requires_grad=True)

    def like(self, name):
        dtype = dtype_of(self.draft.variables[name])
        return self.draft.given(self.shape_of(name), dtype if dtype in FLOATS else "float32")

    def draw_weights(self):
        return self.like(self["tracked"])

    def gradient(self, create_graph):
        arguments = f"{self['tracked']}, {self['source']}, {self['weights']}, True, {create_graph}"
        return f"torch.autograd.grad({arguments}, materialize_grads=True)[0]"
