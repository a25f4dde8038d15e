"""DLPack and the buffer protocol, seen from the other side through ctypes and NumPy."""

import ctypes as c
import gc

import numpy as np
import pytest

import wick

VERSIONED = b"dltensor_versioned"
Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Managed(c.Structure):
    _fields_ = (
        *[("major", c.c_uint32), ("minor", c.c_uint32), ("context", c.c_void_p)],
        *[("deleter", Deleter), ("flags", c.c_uint64), ("data", c.c_void_p)],
        *[("device_type", c.c_int32), ("device_id", c.c_int32), ("ndim", c.c_int32)],
        *[("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16)],
        *[("shape", c.POINTER(c.c_int64)), ("strides", c.POINTER(c.c_int64))],
        ("byte_offset", c.c_uint64),
    )


def python_function(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


def contents(capsule):
    pointer = python_function("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
    return Managed.from_address(pointer(capsule, VERSIONED))


class Producer:
    """Six of eight float32 values, in a capsule with these members changed."""

    def __init__(self, shape=(2, 3), strides=None, **members):
        self.values, self.deletions = np.arange(8, dtype=np.float32), []
        self.managed = Managed(
            1, 0, None, Deleter(self.deletions.append), 0, self.values.ctypes.data
        )
        members = {
            "device_type": 1,
            "code": 2,
            "bits": 32,
            "lanes": 1,
            "ndim": len(shape),
        } | members
        members["shape"] = (c.c_int64 * len(shape))(*shape)
        members["strides"] = strides and (c.c_int64 * len(strides))(*strides)
        for name, value in members.items():
            setattr(self.managed, name, value)
        new = python_function("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
        self.capsule = new(c.addressof(self.managed), VERSIONED, None)


def test_an_import_follows_the_offset_and_calls_the_deleter_once_after_the_last_view():
    producer = Producer(byte_offset=8, minor=9)
    row = wick.from_dlpack(producer.capsule)[1]
    assert row.tolist() == [5, 6, 7] and not producer.deletions
    del row
    assert producer.deletions == [c.addressof(producer.managed)]


def test_pinned_memory_and_a_stride_that_is_never_taken_are_shared():
    producer = Producer((1, 3), (-5, 2), device_type=3)
    wick.from_dlpack(producer.capsule).fill_(9)
    assert producer.values.tolist() == [9, 1, 9, 3, 9, 5, 6, 7]


def test_read_only_memory_stays_so_in_both_directions():
    producer = Producer(flags=1)
    tensor = wick.from_dlpack(producer.capsule)
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.zero_()
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    del tensor


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"major": 2}, "DLPack 2"),
        ({"device_type": 2}, "only CPU memory"),
        ({"lanes": 4}, "no dtype"),
        ({"code": 5, "bits": 64}, "no dtype"),
        ({"strides": (3, -1)}, "negative stride"),
        ({"byte_offset": 2}, "unaligned"),
        ({"shape": (1,) * 17}, "16 dimensions"),
    ],
)
def test_a_refused_capsule_stays_its_producers(members, complaint):
    producer = Producer(**members)
    with pytest.raises(BufferError, match=complaint):
        wick.from_dlpack(producer.capsule)
    assert contents(producer.capsule).ndim == producer.managed.ndim and not producer.deletions


def test_what_cannot_be_shared_is_copied_unless_that_is_forbidden():
    array = np.arange(3.0)
    assert wick.from_dlpack(array[::-1]).tolist() == [2, 1, 0]
    with pytest.raises(BufferError, match="negative stride"):
        wick.from_dlpack(array[::-1], copy=False)
    wick.from_dlpack(array, copy=True).zero_()
    wick.from_dlpack(array, device="cpu", copy=False).add_(1)
    assert array.tolist() == [1, 2, 3]


def test_an_export_says_whether_it_is_a_copy_and_has_no_pointer_to_nothing():
    x = wick.ones(2, 3)
    shared, copied, empty = (
        tensor.__dlpack__(max_version=(1, 3), copy=copy)
        for tensor, copy in [(x[1], None), (x, True), (x[:0], None)]
    )
    assert (contents(shared).flags, contents(shared).data) == (0, x.data_ptr() + 12)
    assert contents(copied).flags == 2 and contents(copied).data != x.data_ptr()
    assert contents(empty).data is None
    with pytest.raises(ValueError, match="no stream"):
        x.__dlpack__(stream=1)


def test_a_capsule_that_nobody_takes_lets_go_of_its_tensor():
    gc.collect()
    before = wick.memory_usage()["in_use"]
    capsule = wick.ones(10**5).__dlpack__()
    assert wick.memory_usage()["in_use"] - before >= 4 * 10**5
    del capsule
    assert wick.memory_usage()["in_use"] - before < 10**5


def test_a_loan_refuses_a_request_for_contiguous_memory():
    request = python_function("PyObject_GetBuffer", c.c_int, c.py_object, c.c_void_p, c.c_int)
    contiguous_with_format = 0x3C
    with pytest.raises(BufferError):
        request(
            wick._C.lend(wick.ones(2, 3).t()), c.create_string_buffer(128), contiguous_with_format
        )


def test_numpy_is_not_given_a_copy_that_it_has_forbidden():
    with pytest.raises(ValueError, match="must be copied"):
        np.asarray(wick.ones(2), np.float64, copy=False)
    assert wick.tensor(2.5).numpy().shape == ()


def test_a_buffer_can_be_viewed_as_any_dtype():
    data = bytearray(np.array([1, 2, 3], np.float16).tobytes())
    wick.frombuffer(data, dtype=wick.float16, offset=2).mul_(2)
    assert np.frombuffer(data, np.float16).tolist() == [1, 4, 6]
