"""Each pass by itself, so that a change to one breaks only its own section. The figures follow from the rules."""

from unittest.mock import patch

import pytest

from aicpu_engine.chips.target import Target
from aicpu_engine.compiler import passes
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import prepare
from tests import ge_files as ge
from tests.onnx_models import parse


def after(steps, source, dim=(), **target):
    """Compile with the named passes alone, and those that only make the graph ready."""
    options = Options.parse({"dim": dim})
    data = parse(source).SerializeToString() if isinstance(source, str) else source
    model = prepare(read_file(data, options.limits), options)
    chosen = tuple(getattr(passes, name) for name in f"name_tensors sort_by_reads list_outputs {steps}".split())
    with patch.object(passes, "PASSES", chosen):
        return passes.compile_model(model, Target.parse(**target))


def made(compilation):
    return [t for node in compilation.model.nodes() if any(node.inputs) for t in node.outputs]


def names(compilation):
    return [tensor.name for tensor in made(compilation)]


def merged(compilation):
    return {tensor.name for tensor in compilation.replaced}


def graph(body, outputs="y", more=""):
    return f"g (float[4,4] x{more}) => ({outputs}) {{ {body} }}"


def ge_graph(**links):
    output = [ge.tensor("INT8", [8])]
    return ge.air(ge.model(*(ge.node(name, kind, reads, output) for name, (kind, *reads) in links.items())))


class TestNames:
    def test_a_tensor_with_no_name_takes_its_ops(self):
        assert names(after("", ge_graph(x=["Data"], a=["Abs", "x:0"]))) == ["a:0"]

    def test_a_copy_is_named_for_its_form_and_an_output_keeps_its_name(self):
        assert names(after("apply_precision_mode name_copies", graph("y = Relu(x)"))) == ["x:float16", "y:float16", "y"]


class TestOutputs:
    def test_with_none_declared_they_are_what_nothing_reads(self):
        found = after("", ge_graph(x=["Data"], a=["Abs", "x:0"], b=["Abs", "a:0"], c=["Abs", "x:0"]))
        assert {tensor.name for tensor in found.results} == {"b:0", "c:0"}

    @pytest.mark.parametrize(
        ("rest", "copies"),
        [
            ("(y) { y = Relu(x) }", 0),
            ("(y, float[4,4] x) { y = Relu(x) }", 1),
            ("(y) { y = Flatten<axis=0>(x) }", 1),
            ("(y, float[1] w) <float[1] w = {1}> { y = Relu(x) }", 1),
            ("(y, z) { y = Relu(x) z = Flatten<axis=0>(y) }", 1),
        ],
    )
    def test_one_that_has_no_memory_of_its_own_is_copied(self, rest, copies):
        found = after("share_views note_views copy_shared_outputs", f"g (float[4,4] x) => {rest}")
        assert [node.type for node in found.model.nodes()].count("MemcpyAsync") == copies


class TestFold:
    MASK = """g (float[N] x) => (float[N] y) { s = Shape(x) ss = Concat<axis=0>(s, s)
        ones = ConstantOfShape<value=float[1]{1}>(ss) mask = Trilu(ones) y = Einsum<equation="ij,j->i">(mask, x) }"""

    def test_what_follows_from_constants_does_not_run(self):
        body = "w = Constant<value=float[1]{2}>() n = Neg(w) e = Exp(n) y = Add(x, e)"
        assert names(after("fold_constants", graph(body))) == ["y"]

    def test_a_static_shape_folds(self):
        assert {"s", "ss"}.isdisjoint(names(after("fold_constants", self.MASK, dim="N=8")))

    def test_what_follows_from_a_dim_that_varies_runs(self):
        assert names(after("fold_constants", self.MASK, dim="N=1~8192")) == ["s", "ss", "ones", "mask", "y"]


class TestDeadOps:
    def test_a_chain_that_reaches_no_output_goes(self):
        assert names(after("remove_dead_ops", graph("a = MatMul(x, x) b = Relu(a) y = Abs(x)"))) == ["y"]

    @pytest.mark.parametrize(("edges", "kept"), [([], ["y:0"]), (["a:-1"], ["a:0", "y:0"])])
    def test_a_control_edge_keeps_an_op(self, edges, kept):
        data = ge_graph(x=["Data"], a=["Abs", "x:0"], y=["Abs", "x:0", *edges], out=["NetOutput", "y:0"])
        assert names(after("remove_dead_ops", data)) == kept

    @pytest.mark.parametrize(("outputs", "graphs", "kept"), [("y", 1, "y"), ("y, z", 3, "a b o y z")])
    def test_subgraphs_and_what_they_read_go_with_their_owner(self, outputs, graphs, kept):
        body = """o = Neg(x) y = Abs(x) z = If(c) <then_branch = t () => (a) { a = Abs(o) unread = Exp(o) },
            else_branch = e () => (b) { b = Neg(o) }>"""
        found = after("remove_dead_ops", graph(body, outputs, ", bool c"))
        assert (len(found.model.graphs), sorted(names(found))) == (graphs, kept.split())


class TestLargestShapes:
    @pytest.mark.parametrize(("dim", "shape"), [("N=2~5", (10, 3)), ((), (-1, 3))])
    def test_a_range_takes_its_top_and_an_open_dim_stays_open(self, dim, shape):
        found = after("take_largest_shapes", "g (float[N,3] x) => (y) { y = Concat<axis=0>(x, x) }", dim)
        assert made(found)[0].desc.shape == shape


class TestPrecision:
    def test_there_is_a_cast_at_each_end_and_readers_share_it(self):
        found = made(after("apply_precision_mode", graph("a = Relu(x) y = Add(a, x)")))
        assert [t.desc.dtype.name for t in found] == ["DT_FLOAT16"] * 3 + ["DT_FLOAT"]
        assert [t.producer.type for t in found] == ["Cast", "Relu", "Add", "Cast"]

    @pytest.mark.parametrize("mode", ["must_keep_origin_dtype", "allow_mix_precision"])
    def test_other_modes_keep_float32(self, mode):
        found = made(after("apply_precision_mode", graph("y = Relu(x)"), precision_mode=mode))
        assert [t.desc.dtype.name for t in found] == ["DT_FLOAT"]


class TestViews:
    @pytest.mark.parametrize(("op", "gone"), [("Identity", {"a"}), ("Cast<to=1>", {"a"}), ("Cast<to=10>", set())])
    def test_an_op_that_changes_nothing_vanishes(self, op, gone):
        assert merged(after("share_views", graph(f"a = {op}(x) y = Abs(a)"))) == gone

    def test_a_new_shape_refers_to_its_input(self):
        view = made(after("share_views", graph("a = Flatten<axis=0>(x) y = Abs(a)")))[0]
        assert (view.desc.shape, view.producer.attrs["reference"]) == ((1, 16), True)


class TestLayout:
    @pytest.mark.parametrize(
        ("inputs", "op", "expected"),
        [
            ("[1,3,8,8] x, float16[20,3,3,3] w", "Conv(x, w)", [(1, 1, 8, 8, 16), (9, 2, 16, 16), (1, 2, 6, 6, 16)]),
            ("[1,20] x, float16[20,40] w", "MatMul(x, w)", [(2, 1, 16, 16), (3, 2, 16, 16), (3, 1, 16, 16)]),
            ("[1,3,8,8] x", "Relu(x)", []),
        ],
    )
    def test_the_cube_takes_blocks_of_16_and_the_output_is_plain(self, inputs, op, expected):
        found = after("pad_layouts", f"g (float16{inputs}) => (y) {{ y = {op} }}")
        assert [t.desc.shape for t in made(found) if t not in found.results] == expected


class TestClearing:
    @pytest.mark.parametrize(
        ("soc", "channels", "cleared"), [("Ascend310B4", 3, ["w"]), ("Ascend310B4", 16, []), ("Ascend310", 16, [])]
    )
    def test_only_a_copy_with_padding_is_cleared(self, soc, channels, cleared):
        text = f"g (float16[1,{channels},8,8] x, float16[16,{channels},3,3] w) => (y) {{ y = Conv(x, w) }}"
        assert [t.name for t in after("pad_layouts clear_padding", text, soc_version=soc).cleared] == cleared


class TestFusion:
    @pytest.mark.parametrize(
        ("body", "outputs", "gone"),
        [
            pytest.param("a = MatMul(x, x) y = Relu(a)", "y", "a", id="an-activation-after-the-cube"),
            pytest.param("a = Relu(x) y = MatMul(a, a)", "y", "", id="not-before-it"),
            pytest.param("a = Exp(x) b = Neg(x) y = Add(a, b)", "y", "a b", id="elementwise-on-every-input"),
            pytest.param("a = MatMul(x, x) b = MatMul(x, x) y = Add(a, b)", "y", "b", id="only-one-cube"),
            pytest.param("a = Exp(x) y = Neg(a) z = Abs(a)", "y, z", "", id="two-readers"),
            pytest.param("a = Exp(x) y = Neg(a)", "y, a", "", id="an-output"),
            pytest.param("a = Exp(s) y = Add(a, x)", "y", "", id="a-broadcast"),
            pytest.param("a = Exp(x) y = Softmax(a)", "y", "", id="not-elementwise"),
        ],
    )
    def test_what_joins(self, body, outputs, gone):
        assert merged(after("fuse_ops", graph(body, outputs, ", float[1] s"))) == set(gone.split())

    @pytest.mark.parametrize(("between", "gone"), [("a = Conv(x, w)", {"a"}), ("c = Conv(x, w) a = Relu(c)", {"c"})])
    def test_a_normaliser_joins_a_convolution_but_not_after_an_activation(self, between, gone):
        text = f"""g (float[1,1,4,4] x) => (y) <float[1,1,1,1] w = {{1}}, float[1] s = {{2}}> {{
            {between} y = BatchNormalization(a, s, s, s, s) }}"""
        assert merged(after("fuse_ops", text)) == gone

    def test_a_kernel_holds_eight_ops(self):
        body = "t1 = Neg(x) " + " ".join(f"t{n + 1} = Neg(t{n})" for n in range(1, 17))
        assert names(after("fuse_ops", graph(body, "t17"))) == ["t8", "t16", "t17"]


class TestOrder:
    def test_an_op_comes_after_what_it_reads(self):
        assert names(after("", ge_graph(b=["Abs", "a:0"], a=["Abs", "x:0"], x=["Data"]))) == ["a:0", "b:0"]

    def test_it_is_depth_first_from_the_last_reader(self):
        body = "a = Abs(x) b = Neg(x) c = Exp(a) d = Exp(b) y = Add(c, d)"
        assert names(after("order_as_ge", graph(body))) == ["b", "d", "a", "c", "y"]
