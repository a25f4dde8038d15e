"""Devices, threads, memory, and switching gradients off."""

from std.ffi import external_call

from ._call import Call, text_at
from ._header_gen import WK_MODE_GRAD, wk_device_info


@fieldwise_init
struct DeviceInfo(Copyable):
    var name: String
    var driver: String
    var self_test: String
    var worker_pid: Int
    var memory: Int
    var memory_in_use: Int


def device_info(device: String) raises -> DeviceInfo:
    """Describes "cpu", "cuda", "opencl:1", "mps" or "auto"."""
    var call = Call()
    var info = wk_device_info()
    call.check(
        external_call["wk_get_device_info", Int](
            call.device(device), Pointer(to=info)
        )
    )
    return DeviceInfo(
        name=text_at(info.name),
        driver=text_at(info.driver),
        self_test=text_at(info.self_test),
        worker_pid=info.worker_pid,
        memory=info.memory,
        memory_in_use=info.memory_in_use,
    )


def device_count(kind: String) raises -> Int:
    var call = Call()
    var device = call.device(kind)
    call.check(external_call["wk_device_count", Int](device, call.out(0)))
    return call.got(0)


def synchronize(device: String) raises:
    """Waits until the device has finished, and raises any error that it met."""
    var call = Call()
    call.check(external_call["wk_synchronize", Int](call.device(device)))


def set_num_threads(count: Int) raises:
    Call().check(external_call["wk_set_num_threads", Int](count))


struct no_grad:
    """Within `with no_grad():`, nothing is recorded for `backward`."""

    var _was_enabled: Int

    def __init__(out self):
        self._was_enabled = 1

    def __enter__(mut self) raises:
        var call = Call()
        call.check(external_call["wk_get_mode", Int](WK_MODE_GRAD, call.out(0)))
        self._was_enabled = call.got(0)
        call.check(external_call["wk_set_mode", Int](WK_MODE_GRAD, 0))

    def __exit__(mut self):
        _ = external_call["wk_set_mode", Int](WK_MODE_GRAD, self._was_enabled)
