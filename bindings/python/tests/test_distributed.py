"""Real jobs under mpirun, on this machine. tests/dist checks the collectives themselves."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import wick
from wick.utils.data import DistributedSampler

PRELUDE = """
import os, signal, sys, time
import wick
import wick.distributed as dist
from wick import nn
from wick.nn.parallel import DistributedDataParallel

def error_of(function, *arguments):
    try:
        function(*arguments)
    except BaseException as error:
        return f"{type(error).__name__}: {error}"
    raise AssertionError("nothing was raised")
"""
JOIN = "dist.init_process_group()\nrank, size = dist.get_rank(), dist.get_world_size()\n"


def run(ranks, program, joins=True, **variables):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
    source = PRELUDE + JOIN * joins + textwrap.dedent(program)
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(wick.__file__).parent.parent),
        "WICK_NUM_THREADS": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        **variables,
    }
    command = [*([*launcher, str(ranks)] if ranks else []), sys.executable, "-c", source]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        try:
            output = job.communicate(timeout=120)[0]
        finally:
            job.terminate()
    return job.returncode, output


def succeed(ranks, program, **options):
    status, output = run(ranks, program, **options)
    assert status == 0, output


@pytest.mark.parametrize("ranks", [0, 2, 3])
def test_ranks_train_the_weights_that_one_process_does(ranks):
    program = """
        import contextlib, copy

        def make(seed):
            wick.manual_seed(seed)
            model = nn.Sequential(nn.Linear(5, 16), nn.Tanh(), nn.Linear(16, 3))
            model[0].unused = nn.Parameter(wick.ones(2))
            return model.double()

        def train(model, rows):
            optimizer = wick.optim.AdamW(model.parameters(), lr=0.01)
            keep_local = getattr(model, "no_sync", contextlib.nullcontext)
            for _ in range(5):
                optimizer.zero_grad()
                with keep_local():
                    nn.functional.cross_entropy(model(x[0, rows]), y[0, rows]).backward()
                nn.functional.cross_entropy(model(x[1, rows]), y[1, rows]).backward()
                optimizer.step()

        alone, shared = make(0), DistributedDataParallel(make(rank), bucket_cap_mb=1e-4)
        wick.manual_seed(7)
        x, y = wick.randn(2, 12, 5).double(), wick.randint(3, (2, 12))
        own = list(wick.utils.data.DistributedSampler(range(12)))
        for change in ("none", "copy", "replace"):
            if change == "copy":
                shared = copy.deepcopy(shared)
            if change == "replace":
                alone[2], shared.module[2] = make(0)[2], make(rank)[2]
                shared(x[0])
            train(alone, slice(None))
            train(shared, own)
            for got, expected in zip(shared.parameters(), alone.parameters(), strict=True):
                wick.testing.assert_close(got, expected, rtol=1e-10, atol=1e-10)
                parts = [wick.empty_like(got) for _ in range(size)]
                dist.all_gather(parts, got)
                assert all(wick.equal(part, got) for part in parts)
        assert shared.module[0].unused.grad is None
        assert "module.0.weight" in shared.state_dict()
    """
    succeed(ranks, program)


def test_collectives_and_buffers_follow_pytorch():
    program = """
        expected = {"SUM": 5, "AVG": 2.5, "PRODUCT": 6, "MIN": 2, "MAX": 3}
        for op in dist.ReduceOp:
            value = wick.tensor(rank + 2.0)
            assert dist.all_reduce(value, op, dist.group.WORLD, async_op=True).wait()
            assert value.item() == expected[op.name]
        value = wick.tensor([rank])
        dist.broadcast(value, src=1)
        assert value.item() == 1 and dist.get_node_local_rank() == rank

        parts = [wick.empty(1), wick.empty(2)]
        dist.all_gather(parts, wick.full((rank + 1,), 7.0 + rank))
        assert [part.tolist() for part in parts] == [[7], [8, 8]]
        assert "tensor_list holds" in error_of(dist.all_gather, parts, wick.ones(1))
        assert f"[{2 + rank}], but rank" in error_of(dist.all_reduce, wick.ones(2 + rank))

        norm = DistributedDataParallel(nn.BatchNorm1d(1, momentum=1.0))
        with norm.no_sync():
            norm(wick.tensor([[1.0], [3.0]]) + rank).sum().backward()
        assert norm.module.running_mean.item() == 2 + rank
        norm(wick.tensor([[3.0], [5.0]]) + rank).sum().backward()
        norm.eval()(wick.ones(1, 1))
        assert norm.module.running_mean.item() == 4
        assert "checksum" in error_of(DistributedDataParallel, nn.Linear(2 + rank, 2))

        linear = DistributedDataParallel(nn.Linear(2, 2))
        for step in (dist.all_reduce, lambda x: linear(x).sum().backward()):
            assert "step is being recorded" in error_of(wick.capture(step), wick.ones(2))

        dist.destroy_process_group()
        assert not dist.is_initialized() and "init_process_group" in error_of(dist.get_rank)
        assert "of 2; start" in error_of(lambda: dist.init_process_group("gloo", world_size=4))
        dist.init_process_group("nccl", rank=rank)
        dist.barrier()
    """
    succeed(2, program)


@pytest.mark.skipif("WICK_TEST_HUGE" not in os.environ, reason="it needs 9 GB of memory")
def test_tensors_may_have_more_elements_than_an_int_counts():
    program = """
        count = 2**31 + 12345
        values = wick.full((count,), rank + 1, dtype=wick.uint8)
        values[-1] = 50
        dist.all_reduce(values)
        assert values[-1] == 100 and (values[-2] == 3) and (values[:-1:1021] == 3).all()
        values[-2 - rank] = 9
        dist.broadcast(values, 1)
        assert values[-3:].tolist() == [9, 3, 100]
        parts = wick._C.all_gather(values[-1:] if rank else values)
        assert wick.equal(parts[0][::1021], values[::1021])
        assert parts[0][-3:].tolist() == [9, 3, 100] and parts[1].tolist() == [100]
    """
    succeed(2, program)


@pytest.mark.parametrize(
    "ending", ["raise ValueError", "os.kill(os.getpid(), signal.SIGKILL)", "os._exit(0)"]
)
def test_a_failed_rank_ends_the_job(ending):
    program = f"""
        if rank == 1:
            {ending}
        if rank == 0:
            dist.barrier()
        time.sleep(600)
    """
    assert run(3, program)[0] != 0


def test_a_rank_that_ends_early_is_named_and_one_that_ends_late_is_waited_for():
    program = """
        if rank == 0:
            for _ in range(2):
                assert "rank 1 has reached the end of its program" in error_of(dist.barrier)
            time.sleep(0.2)
            print("saved")
    """
    assert run(2, program) == (0, "saved\n")


def test_a_wait_lets_threads_run_and_can_be_interrupted():
    program = """
        import threading

        def meddle():
            assert "another collective" in error_of(dist.barrier)
            print("sum", wick.ones(3).sum().item(), flush=True)
            signal.raise_signal(signal.SIGINT)

        if rank == 1:
            time.sleep(600)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: threading.Thread(target=meddle).start())
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        print(error_of(dist.barrier))
        print(error_of(dist.barrier), flush=True)
    """
    status, output = run(2, program)
    assert status != 0
    assert "sum 3.0\nKeyboardInterrupt" in output and "the job must be restarted" in output


def test_a_backward_that_fails_half_way_ends_the_job():
    program = """
        layers = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
        layers[0].weight.register_hook(lambda grad: grad if rank else 1 / 0)
        model = DistributedDataParallel(layers, bucket_cap_mb=1e-6)
        print(error_of(model(wick.ones(1, 2)).sum().backward))
        print(error_of(dist.barrier), flush=True)
    """
    status, output = run(2, program)
    assert status != 0
    assert "ZeroDivisionError" in output and "the ranks are out of step" in output


def test_mpi_leaves_the_signals_alone():
    program = """
        def handled():
            lines = [line.split() for line in open("/proc/self/status")]
            masks = [int(line[1], 16) for line in lines if line[0] in ("SigCgt:", "SigIgn:")]
            return [mask & (2**31 - 1) for mask in masks]  # the rest are the C library's

        before = handled()
        dist.init_process_group()
        dist.barrier()
        assert handled() == before
    """
    succeed(2, program, joins=False)


def test_a_program_may_start_and_end_mpi_itself():
    program = """
        import ctypes
        mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
        mpi.MPI_Init(None, None)
        dist.init_process_group()
        value = wick.ones(1)
        dist.all_reduce(value)
        assert value.item() == 2
        mpi.MPI_Finalize()
        assert "finalized MPI" in error_of(dist.barrier)
    """
    succeed(2, program, joins=False)


def test_without_mpi_the_error_says_what_to_install():
    program = """
        assert not dist.is_available()
        assert "apt-get install openmpi-bin" in error_of(dist.init_process_group)
    """
    succeed(0, program, joins=False, WICK_MPI_LIBRARY="libmissing.so")


def test_another_launcher_is_refused():
    program = 'assert "WORLD_SIZE is 4" in error_of(dist.init_process_group)'
    succeed(0, program, joins=False, WORLD_SIZE="4")


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("size", [0, 1, 7, 9])
def test_the_sampler_deals_as_pytorch_does(size, drop_last):
    theirs = pytest.importorskip("torch.utils.data").DistributedSampler
    for rank in range(3):
        got, expected = (
            kind(range(size), 3, rank, shuffle=False, drop_last=drop_last)
            for kind in (DistributedSampler, theirs)
        )
        assert (list(got), len(got)) == (list(expected), len(expected))


def test_the_sampler_shuffles_alike_on_all_ranks_and_anew_each_epoch():
    samplers = [DistributedSampler(range(30), 3, rank, seed=5) for rank in range(3)]
    first = [index for sampler in samplers for index in sampler]
    assert sorted(first) == list(range(30)) and list(samplers[0]) == first[:10]
    samplers[0].set_epoch(1)
    assert list(samplers[0]) != first[:10]
    with pytest.raises(ValueError, match="from 0 to 2"):
        DistributedSampler(range(30), 3, 3)
