"""Every generated function, given arguments that do not suit it."""

from std.testing import assert_equal, assert_true

import wick
from misuse_gen import Misuse, for_each
from wick import Tensor
from wick._call import Handle


def refusal(call: Misuse, x: Tensor, n: Int, dead: Handle) -> String:
    try:
        call(x, n, dead)
        return ""
    except error:
        return String(error)


def misuse(name: StaticString, takes_object: Bool, call: Misuse) raises:
    var released = wick.ones([1])._bits()
    var dead = Handle(owned_bits=released)
    assert_true(not takes_object or refusal(call, Tensor(dead), 1, dead), name)
    for n in [-7, 0, 1, Int.MAX]:
        var truths = wick.ones([2, 3], dtype=DType.bool)
        for x in [Tensor(), wick.ones([0, 3]), wick.ones([3, 2]), truths]:
            var message = refusal(call, x, n, dead)
            assert_true("Error: " in message or not message, message)
            assert_true(message or name != "conv2d")


def main() raises:
    for_each(misuse)
    assert_equal((wick.ones([1]) + 1).item(), 2)
