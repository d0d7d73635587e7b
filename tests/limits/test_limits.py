"""Past each limit of docs/limits.md the answer is a clear one, within 1 GiB of memory and 10 s of processor time."""

import subprocess
import sys

import onnx
import pytest

from support.models import census

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


@pytest.fixture
def capped(tmp_path):
    """Runs a subcommand on a text under the caps and a small stack. Gives what it said, and the file it wrote."""

    def run(text, status=0, verb="opt"):
        (tmp_path / "in.onnxtxt").write_text(HEADER + text)
        output = "" if verb == "check" else "-o out.onnx"
        line = f"ulimit -v 1048576; ulimit -t 10; ulimit -s 1024; exec onnxc {verb} in.onnxtxt {output}"
        done = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status and "out of memory" not in done.stderr, done.stderr[-2000:]
        return done.stderr, tmp_path / "out.onnx"

    return run


def chain_of_functions(length, body):
    """`body` may call `inner`, the function before it."""
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    bodies = ["y = Sin (x)", *(body.replace("inner", f"local.f{i}") for i in range(length))]
    functions = "\n".join(f"{header} f{i} (x) => (y) {{ {each} }}" for i, each in enumerate(bodies))
    return f"g (float[2] x) => (float[2] y) {{ y = local.f{length} (x) }}\n{functions}"


def nested_ifs(depth):
    body = f"v{depth} = Neg (x)"
    for i in reversed(range(depth)):
        otherwise = f"e () => (w{i}) {{ w{i} = Sin (x) }}"
        body = f"v{i} = If (c{i}) <then_branch = t () => (v{i + 1}) {{ {body} }}, else_branch = {otherwise}>"
    conditions = "".join(f", bool c{i}" for i in range(depth))
    return f"g (float[2] x{conditions}) => (float[2] v0) {{ {body} }}"


def test_nesting(capped):
    capped(nested_ifs(100))
    assert "100" in capped(nested_ifs(101), status=1)[0]


def test_calls_that_double_at_each_level(capped):
    said, _ = capped(chain_of_functions(60, "t = inner (x) y = inner (t)"), status=1)
    assert "inlining would expand the calls past the limit" in said


def test_a_long_list_that_every_call_copies(capped):
    constant = f"k = Constant <value_floats = [{','.join(['1.5'] * 20_000)}]> () s = ReduceMax (k) y = Add (x, s)"
    said, _ = capped(chain_of_functions(14, "t = inner (x) y = inner (t)").replace("y = Sin (x)", constant), status=1)
    assert "in copies of large nodes" in said


def test_a_long_chain_of_calls_needs_no_stack(capped):
    _, result = capped(chain_of_functions(3000, "y = inner (x)"))
    assert census(result)["nodes"] == 1


def test_a_long_chain_of_nodes_needs_no_stack(capped):
    nodes = " ".join(f"v{i + 1} = Sin (v{i})" for i in reversed(range(10_000)))
    _, result = capped(f"g (float[2] v0) => (float[2] v10000) {{ {nodes} }}")
    assert census(result)["Sin"] == 10_000


def test_a_rank_past_the_limit_is_unknown_and_kept(capped):
    shape = ",".join(["1"] * 500)
    _, result = capped(f"g (float[{shape}] x) => (float[{shape}] y) {{ t = Transpose (x) y = Sin (t) }}")
    assert len(onnx.load(result).graph.output[0].type.tensor_type.shape.dim) == 500


def test_a_tensor_whose_size_overflows_is_refused(capped):
    said, _ = capped("g () => (w) <float[4294967296,4294967296] w = {1}> {}", status=1)
    assert "'w'" in said and "too large" in said


@pytest.mark.parametrize("size", [100_000, 2**62])
def test_a_huge_result_is_not_folded(capped, size):
    _, result = capped(
        f"g () => (float[?,?] y) <int64[2] s = {{{size}, {size}}}> {{ t = ConstantOfShape (s) y = Sin (t) }}"
    )
    assert result.stat().st_size < 1000


def test_doubling_a_constant_again_and_again_stops(capped):
    nodes = " ".join(f"v{i + 1} = Concat <axis = 0> (v{i}, v{i})" for i in range(80))
    _, result = capped(f"g () => (float[?] v80) <float[2] v0 = {{1, 2}}> {{ {nodes} }}")
    assert result.stat().st_size < 100_000


def test_thousands_of_modest_folds_stop_at_the_ceiling(capped):
    steps = (
        f"c{i} = ConstantOfShape <value = double[1] {{{i}.5}}> (s) x{i + 1} = Div (c{i}, x{i})" for i in range(6000)
    )
    _, result = capped(f"g (double[?] x0) => (double[?] x6000) <int64[1] s = {{2000}}> {{ {' '.join(steps)} }}")
    assert result.stat().st_size < 66 << 20
