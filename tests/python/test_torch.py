"""PyTorch tensors, on the CPU and on CUDA."""

import weakref

import numpy as np
import pytest
from helpers import TYPES

import sennit as sn

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


@pytest.fixture(params=["cpu", "cuda:0"])
def place(request):
    return request.param if request.param == "cpu" else request.getfixturevalue("cuda")


@pytest.mark.parametrize("name", TYPES)
def test_tensors_are_shared_both_ways(place, name):
    tensor = torch.arange(6, device=place).reshape(2, 3).to(getattr(torch, name)).T
    array = sn.asarray(tensor)
    assert (array.dtype, array.device, array.strides) == (name, place, (1, 3))
    back = torch.from_dlpack(array)
    assert (back.data_ptr(), back.dtype, back.stride()) == (tensor.data_ptr(), tensor.dtype, (1, 3))


def test_copy_is_a_faster_copy_(place):
    frames = torch.randint(0, 256, (8, 30, 40, 3), dtype=torch.uint8, device=place)
    out = torch.empty(8, 3, 30, 40, dtype=torch.bfloat16, device=place)
    assert sn.copy(frames.permute(0, 3, 1, 2), out) is out
    assert torch.equal(out, frames.permute(0, 3, 1, 2).to(torch.bfloat16))
    assert sn.copy(frames, dtype=torch.float16).dtype == "float16"
    assert torch.equal(torch.from_dlpack(sn.asarray(frames)[::-1]), frames.flip(0))
    assert np.array_equal(sn.copy(frames, np.empty(frames.shape, np.uint8)), frames.cpu())


def test_lazy_flags_are_resolved_or_refused(place):
    z = torch.tensor([1 + 2j], device=place)
    assert sn.copy(z.conj()).tolist() == [1 - 2j]
    assert sn.copy(z.conj().imag).tolist() == [-2]
    for out in (z.conj(), z.conj().imag):
        with pytest.raises(ValueError, match="lazily"):
            sn.copy(0, out)


def test_autograd_is_never_misled(place):
    weight = torch.ones(2, device=place, requires_grad=True)
    for tensor in (weight, torch.nn.Parameter(weight.detach())):
        with pytest.raises(ValueError, match="detach"):
            sn.copy(tensor)
    for wrap in (lambda tensor: tensor, sn.asarray):
        saved = torch.ones(2, device=place)
        out = wrap(saved)
        loss = (weight * saved).sum()
        sn.copy(torch.zeros(2, device=place), out)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        assert sn.copy(saved, torch.ones(2, device=place)).tolist() == [0, 0]


def test_sparse_tensors(place):
    dense = torch.tensor([[0.0, 2], [3, 4], [0, 0]], device=place)
    x = torch.tensor([1.0, 10], device=place)
    for tensor in (dense.to_sparse_csr(), dense.to_sparse_csc(), dense.to_sparse()):
        assert (sn.csr(tensor) @ x).tolist() == [20, 43, 0]
    tensor = dense.to_sparse_csr()
    matrix = sn.csr(tensor, copy=False)
    tensor.values().mul_(2)
    assert sn.matmul(matrix, x, torch.empty(3, device=place)).tolist() == [40, 86, 0]


def busy():
    """Keeps the current stream occupied for some tens of milliseconds."""
    torch.cuda._sleep(100_000_000)


def copy_behind_slow_work(copy):
    """Fills a tensor on a busy stream, copies it, and reads the result on that stream."""
    src, out = torch.zeros(2, 4096, device="cuda")
    copy(src, out)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        busy()
        src.fill_(7)
        copy(src, out)
        result = out.clone()
    torch.cuda.synchronize()
    return set(result.tolist())


def test_calls_follow_the_current_stream(cuda):
    def on_another_stream(src, out):
        with sn.stream(other):
            sn.copy(src, out)

    def through_a_sennit_array(src, out):
        out.copy_(torch.from_dlpack(sn.copy(src)))

    other = torch.cuda.Stream()
    for copy in (sn.copy, on_another_stream, through_a_sennit_array):
        assert copy_behind_slow_work(copy) == {7}
    assert copy_behind_slow_work(lambda src, out: sn.copy(sn.asarray(src), sn.asarray(out))) == {7}


def test_the_stream_test_fails_without_the_ordering(cuda):
    def hidden(tensor):
        return sn._core._from_dlpack(tensor.__dlpack__(stream=-1), 0)

    assert copy_behind_slow_work(lambda src, out: sn.copy(hidden(src), hidden(out))) == {0}


def test_memory_outlives_the_work_on_it(cuda):
    out = torch.zeros(1 << 20, device=cuda)
    src = torch.full_like(out, 7)
    watcher = weakref.ref(src)
    sn.copy(out, src.clone())
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        busy()
        sn.copy(src, out)
    del src
    assert watcher() is not None
    torch.zeros_like(out)
    sn.synchronize(cuda)
    assert watcher() is None and set(out.tolist()) == {7}


def test_exported_memory_is_not_reused_early(cuda):
    sn.zeros(4096, "float32", cuda)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(sn.full(4096, 7, "float32", cuda))
        result = tensor.clone()
        busy()
        result.copy_(tensor)
    del tensor
    sn.zeros(4096, "float32", cuda)
    torch.cuda.synchronize()
    assert set(result.tolist()) == {7}


def test_warm_calls_can_be_captured(cuda):
    src, out = torch.zeros(2, 5000, 2, device=cuda)
    y = torch.zeros(1, 2, device=cuda)
    matrix = sn.csr(np.ones((1, 5000), np.float32), device=cuda)

    def step():
        sn.copy(src, out, scale=2)
        sn.matmul(matrix, out, y)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
        with pytest.raises(sn.DeviceError, match="captured"):
            sn.copy(src)
    src.fill_(1)
    graph.replay()
    assert y.tolist() == [[10000, 10000]]


def test_foreign_tensors_do_not_pile_up(cuda):
    out = torch.empty(32, 32, device=cuda)
    before = torch.cuda.memory_allocated()
    for _ in range(100_000):
        sn.copy(torch.empty(32, 32, device=cuda), out)
    assert torch.cuda.memory_allocated() - before < 16 << 20


def test_reductions_and_their_temporaries_can_be_captured(cuda):
    x, results = torch.zeros(3000, 4000, device=cuda), torch.zeros(2, 4000, device=cuda)
    total = torch.zeros((), device=cuda)
    fused = sn.fuse(lambda x: (sn.std(x, axis=0), sn.argmax(x, axis=0)))

    def step():
        sn.sum(x, out=total)
        fused(x, out=tuple(results))

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    for row in (7, 1500):
        x.zero_()[row:] = 1
        graph.replay()
        assert total.item() == (3000 - row) * 4000
        torch.testing.assert_close(results[0], x.std(0, correction=0))
        assert set(results[1].tolist()) == {row}


def test_work_beside_a_capture_leaves_it_whole(cuda):
    x, side = torch.zeros(8, device=cuda), torch.cuda.Stream()
    sn.ones(1 << 20, device=cuda) + 1
    with torch.cuda.stream(side):
        torch.from_dlpack(sn.ones(1 << 20, device=cuda))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        others = [sn.ones(1 << 20, device=cuda) + 1 for _ in range(4)]
    graph.replay()
    assert x.tolist() == [1] * 8
    assert [sn.min(each).item() for each in others] == [2] * 4


def test_a_stream_knows_its_device(cuda):
    side = torch.cuda.Stream()
    handle = type("Stream", (), {"__cuda_stream__": lambda _: (0, side.cuda_stream)})()
    for given in (handle, side.cuda_stream, 0, 1):
        with sn.stream(given):
            assert sn.sum(sn.ones(5, device=cuda)).item() == 5


def test_a_fused_function_with_steps_is_captured_in_a_graph(cuda):
    @sn.fuse
    def layer(x, w, i):
        h = sn.take(x, i, axis=0, mode="clip") @ w
        e = sn.exp(h - h.max(axis=-1, keepdims=True))
        return sn.cumsum(sn.sort(e / e.sum(axis=-1, keepdims=True)), axis=1)

    x, w = torch.randn(300, 8, device="cuda"), torch.randn(8, 50, device="cuda")
    i, out = torch.arange(299, -1, -1, device="cuda"), torch.empty(300, 50, device="cuda")
    layer(x, w, i, out=out)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        layer(x, w, i, out=out)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(out, (x[i] @ w).softmax(-1).sort().values.cumsum(1))
