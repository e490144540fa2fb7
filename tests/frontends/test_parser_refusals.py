"""What ATC's ONNX and TensorFlow parsers refuse. The expected answers are from their source."""

import io
from types import SimpleNamespace

import onnx
import pytest

from aicpu_engine.findings import verdict_of
from aicpu_engine.frontends.listing import dialect_of
from aicpu_engine.frontends.onnx.reader import read_onnx
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.frontends.tensorflow.reader import read_tensorflow
from aicpu_engine.ir.model import Graph, Model
from aicpu_engine.kernels.tree import OppTree
from aicpu_engine.limits import Limits
from aicpu_engine.ops.decorators import register_op
from aicpu_engine.ops.registry import Registry, global_registry
from aicpu_engine.ops.resolver import Resolver
from tests import tensorflow_graphs as tf
from tests.opp_trees import entry, make_tree, write
from tests.support import SAMPLES

FUNCTION = '<domain: "local", opset_import: ["": 17]> f (a) => (b) { b = Transpose(a) }'


def proto(body, opset=17, imports="", ports="(float[1,2,4,4] x) => (float[] y)", functions=""):
    imports = imports or f'"": {opset}'
    weights = "<int64[2] two = {2, 2}, int64[3] three = {2, 1, 1}, float[1,2,1,1,1] w3 = {1, 1}>"
    return onnx.parser.parse_model(
        f"<ir_version: 9, opset_import: [{imports}]> g {ports} {weights} {{ {body} }} {functions}"
    )


def read(model):
    return read_onnx(io.BytesIO(model.SerializeToString()), Limits())


def findings_of(model, registry=global_registry, opp_path=None):
    model = model if isinstance(model, Model) else read(model)
    context = SimpleNamespace(limits=Limits(), resolver=Resolver(OppTree(opp_path, None, ()), registry))
    return list(dialect_of(model).parser_findings(model, context))


def causes(model, **installed):
    return [(found.code, [op.type for op in found.ops]) for found in findings_of(model, **installed)]


FORMS = {
    "no": """
        y = ArgMax<select_last_index = 1>(x)
        y = ArgMin<select_last_index = 1>(x)
        y = AveragePool<kernel_shape = [1, 1, 1, 1]>(x)
        y = LpPool<kernel_shape = [1, 1, 1, 1]>(x)
        y = MaxPool<kernel_shape = [1, 1, 1, 1]>(x)
        y = BitShift(x, x)
        y = Cast(x)
        y = Clip(x)
        y = Col2Im(x, three, three)
        y = Conv<group = 1>(x, x)
        y = Conv<strides = [1, 1, 1], auto_pad = "SAME_LOWER">(x, w3)
        y = ConvTranspose<strides = [1, 1]>(x, x)
        y = DepthToSpace<blocksize = 1>(x)
        d, y = Dropout(x)
        d, m = Dropout(x) y = Not(m)
        y = IsInf<detect_negative = 0>(x)
        y = IsInf<detect_positive = 0>(x)
        y, unused = MaxPool<kernel_shape = [1, 1]>(x)
        y = MaxPool<kernel_shape = [1, 1], storage_order = 1>(x)
        y = MaxUnpool(x, x)
        y = RandomNormal<shape = [1], dtype = 16>()
        y = RandomNormalLike<dtype = 6>(x)
        y = RandomUniform<shape = [1], dtype = 11>()
        y = RandomUniformLike<dtype = 7>(x)
        y = Resize(x, x)
        y = Selu<gamma = 1.0>(x)
        y, z = Split<num_outputs = 3>(x)
        y, z = Split(x, three)
        y = Transpose(x)
        y = Relu(x) dead = Transpose(x)
    """,
    "unsure": """
        y = GatherND<batch_dims = 1>(x, two)
        y = Constant<value_ints = [1]>()
        y = EyeLike<k = 1>(x)
        y = LpPool<kernel_shape = [1, 1], ceil_mode = 1>(x)
        y = LpPool<kernel_shape = [1, 1], dilations = [1, 2]>(x)
        y = Mod<fmod = 1>(x, x)
        y = Resize<antialias = 1>(x, , x)
        y = Resize<axes = [2, 3]>(x, , x)
        y = Resize<keep_aspect_ratio_policy = "not_larger">(x, , x)
        y = ScatterND<reduction = "add">(x, two, x)
        y = ReduceL1(x)
        y = ReduceL2(x)
        y = HannWindow(x)
        y = OptionalHasElement(x)
    """,
    "yes": """
        y = ArgMax<select_last_index = 0>(x)
        y = AveragePool<kernel_shape = [1, 1], auto_pad = "SAME_LOWER">(x)
        y = Clip(x, , x)
        y = Col2Im(x, two, two)
        y = Conv<strides = [1, 1], auto_pad = "SAME_UPPER">(x, x)
        y, unused = Dropout(x)
        y = LpPool<kernel_shape = [1, 1], ceil_mode = 0, dilations = [1, 1]>(x)
        y = Mod<fmod = 0>(x, x)
        y = RandomUniform<shape = [1], dtype = 7>()
        y = RandomNormalLike(x)
        y = Resize<antialias = 0, axes = [0, 1, 2, 3], keep_aspect_ratio_policy = "stretch">(x, , x)
        y = ScatterND<reduction = "none">(x, two, x)
        y = Selu<alpha = 1.6732632, gamma = 1.050701>(x)
        y, z = Split(x, two)
        y = NPUFastGelu(x)
    """,
}


@pytest.mark.parametrize(
    ("body", "verdict"), [(line.strip(), key) for key, lines in FORMS.items() for line in lines.strip().splitlines()]
)
def test_forms(body, verdict):
    found = findings_of(proto(body, 18))
    assert verdict_of(found) == verdict
    assert len(found) <= 1
    assert all(finding.remedy and f"= {finding.ops[0].type}" in body for finding in found)


@pytest.mark.parametrize(
    ("body", "opset", "verdict"),
    [
        ("y = Clip(x)", 10, "yes"),
        ("y = Resize(x, x)", 10, "yes"),
        ("y = Round(x)", 8, "yes"),
        ("y = HardSigmoid(x)", 6, "yes"),
        ("y = AscendQuant(x)", 21, "yes"),
        ("y = GreaterOrEqual(x, x)", 11, "no"),
        ("y = Gelu(x)", 17, "no"),
        ('y = Upsample<mode = "cubic">(x, x)', 9, "no"),
        ("y, z = Split<split = [1, 1, 2]>(x)", 11, "no"),
    ],
)
def test_the_imported_opset_chooses_the_parser(body, opset, verdict):
    assert verdict_of(findings_of(proto(body, opset))) == verdict


@pytest.mark.parametrize(
    ("body", "opset", "advice"),
    [
        ("a = Relu(x) y = Neg(a)", 20, "opset 17;"),
        ("a = Relu(x) y = BitwiseNot(a)", 21, "opset 18;"),
        ("a = Relu(x) y = Gelu(a)", 20, "No opset has a parser for ONNX's Gelu"),
        ("a = ReduceL2(x) y = BitwiseNot(a)", 19, "replace BitwiseNot"),
        ("a = Relu(x) y = Neg(a)", 7, "opset 11,"),
        ("a = LayerNormalization(x, x) y = Mish(a)", 11, "opset 18;"),
    ],
)
def test_a_wrong_opset_is_one_finding_with_one_that_works(body, opset, advice):
    (found,) = findings_of(proto(body, opset))
    assert (found.code, found.atc_code, len(found.ops)) == ("WRONG_OPSET", "E19010", 2)
    assert advice in found.remedy


def test_the_models_own_opset_is_not_offered_as_the_remedy():
    (found,) = findings_of(proto("a = ReduceL2(x) y = Mish(a)", 17))
    assert found.remedy == "Stay at opset 17. No one opset suits every op, so replace Mish with other ops."


def test_every_cause_is_reported_at_once():
    body = "[n] a = QuantizeLinear(x, x) [n] b = Transpose(a) c = my.Op(b) y = com.microsoft.FastGelu(c)"
    assert causes(proto(body, imports='"": 21, "my": 1, "com.microsoft": 1')) == [
        ("OPSET_IMPORTS", ["Op", "FastGelu"]),
        ("DUPLICATE_NAME", ["QuantizeLinear", "Transpose"]),
        ("WRONG_OPSET", ["QuantizeLinear", "Transpose"]),
        ("NO_PARSER", ["QuantizeLinear"]),
        ("NO_PARSER", ["FastGelu"]),
        ("NO_PARSER", ["Op"]),
        ("REFUSED_FORM", ["Transpose"]),
    ]


@pytest.mark.parametrize(
    ("body", "imports", "codes"),
    [
        ("y = Relu(x)", '"": 13, "": 13', []),
        ("y = Relu(x)", '"": 13, "ai.onnx": 13', ["E16005"]),
        ("a = ai.onnx.Relu(x) y = npu.NPUMish(a)", '"ai.onnx": 13, "npu": 1', []),
        ("c = Constant<value = float {1}>() y = npu.NPUMish(c)", '"": 13, "npu": 1', []),
        ("y = NPUMish(x)", '"npu": 1', []),
        ("y = Relu(x)", '"npu": 1', ["E19010"]),
        ("y = npu.NPUMish(x)", '"npu": 2', ["E19010"]),
        ("y = npu.NPUMish(x)", '"": 13', ["E19010"]),
        ("y = Relu(x)", " ", ["E16005"]),
    ],
)
def test_domains(body, imports, codes):
    assert [found.atc_code for found in findings_of(proto(body, imports=imports))] == codes


def test_only_called_functions_are_searched():
    options = {"imports": '"": 17, "local": 1', "functions": FUNCTION}
    assert causes(proto("y = Relu(x)", **options)) == [("OPSET_IMPORTS", [])]
    assert causes(proto("y = local.f(x)", **options)) == [("NO_PARSER", ["f"]), ("REFUSED_FORM", ["Transpose"])]


def test_names_clash_only_within_a_graph_and_if_the_file_gives_them():
    branch = "b () => (float[] t) { [n] t = Neg(x) }"
    body = f"a = Relu(x) [Relu_0] b = Abs(a) [n] y = If<then_branch = {branch}, else_branch = {branch}>(b)"
    assert findings_of(proto(body)) == []


def test_atc_numbers_only_the_unnamed_nodes():
    model = read(proto("[Neg_0] a = Neg(x) b = Abs(a) y = Relu(b)"))
    names = dialect_of(model).atc_names(model)
    assert [names[node] for node in model.nodes()][-4:] == ["x", "Neg_0", "Abs_0", "Relu_1"]


@pytest.mark.parametrize("ports", ["() => (float[] y)", "(float[1] x) => ()"])
def test_a_graph_needs_an_input_and_an_output(ports):
    assert [found.atc_code for found in findings_of(proto("y = Neg(two)", ports=ports))] == ["E16001"]


@pytest.mark.parametrize(("size", "codes"), [(2**31 - 1, []), (2**31, ["E19015"])])
def test_a_file_must_be_below_2_gib(tmp_path, size, codes):
    head = proto("y = Relu(x)").SerializeToString() + b"\x32"  # then the doc string, which fills the file
    length = size - len(head) - 5
    with (tmp_path / "m.onnx").open("w+b") as file:
        file.write(head + bytes(length >> 7 * at & 0x7F | 0x80 * (at < 4) for at in range(5)))
        file.truncate(size)
        assert [found.atc_code for found in findings_of(read_onnx(file, Limits()))] == codes


def test_a_plugin_lifts_the_refusal_at_its_own_opset():
    registry = Registry(global_registry)
    register_op("Mine", origin_types=["ai.onnx::17::MyOp"], registry=registry)(object)
    assert findings_of(proto("y = MyOp(x)"), registry) == []
    assert "other opsets only" in findings_of(proto("y = MyOp(x)", 13), registry)[0].message


@pytest.mark.parametrize("op_type", ["OnAicpu", "OnAiCore"])
@pytest.mark.parametrize(("priority", "code"), [("mine", "VENDOR_PARSER"), ("other", "NO_PARSER")])
def test_a_loaded_vendor_lifts_the_refusal(tmp_path, op_type, priority, code):
    make_tree(tmp_path, priority, {"mine": {"OnAicpu": entry()}})
    table = "vendors/mine/op_impl/ai_core/tbe/config/ascend310p/aic-ascend310p-ops-info.json"
    write(tmp_path / table, {"OnAiCore": {}})
    assert causes(proto(f"y = {op_type}(x)"), opp_path=str(tmp_path)) == [(code, [op_type])]


UNKNOWN_IN_FUNCTION = tf.function("f", "a", "n:y:0", tf.node("n", "Strange", "a"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (tf.node("y", "Relu", "x") + tf.node("n", "NoOp") + UNKNOWN_IN_FUNCTION, []),
        (tf.node("y", "Strange", "x"), [("PARSER_UNCERTAIN", ["Strange"])]),
        (tf.node("y", "f", "x") + UNKNOWN_IN_FUNCTION, [("PARSER_UNCERTAIN", ["Strange"])]),
        (
            tf.node("y", "PartitionedCall", "x", f='func { name: "f" }') + UNKNOWN_IN_FUNCTION,
            [("PARSER_UNCERTAIN", ["Strange"])],
        ),
        (tf.node("s", "Switch", "x", "x") + tf.node("m", "Merge", "s"), [("CONTROL_FLOW", ["Switch", "Merge"])]),
        (tf.node("v", "VarHandleOp") + tf.node("r", "ReadVariableOp", "v"), [("NOT_FROZEN", ["VarHandleOp"])]),
    ],
)
def test_tensorflow_graphs(text, expected):
    model = read_tensorflow(io.BytesIO((tf.placeholder("x", 1) + text).encode()), Reading(Limits()), is_text=True)
    assert causes(model) == expected
    assert verdict_of(findings_of(model)) == ("unsure" if expected else "yes")


def test_a_graph_of_ge_meets_no_parser():
    assert findings_of(Model("air", [Graph("g")], 0)) == []


@pytest.mark.parametrize("name", ["a3c_pong.pb", "autoencoder.pb", "nanotrack_backbone.onnx", "nanotrack_head.onnx"])
def test_models_that_really_compiled_have_no_finding(name):
    if not (path := SAMPLES / "pairs" / name).exists():
        pytest.skip("the sample pairs are absent")
    with path.open("rb") as file:
        is_onnx = path.suffix == ".onnx"
        model = read_onnx(file, Limits()) if is_onnx else read_tensorflow(file, Reading(Limits()), is_text=False)
    assert findings_of(model) == []


@pytest.mark.parametrize(("opset", "is_refused"), [(7, True), (8, False), (18, False), (19, True)])
def test_the_built_in_mappings_take_the_parsers_opsets(opset, is_refused):
    model = read(proto("a = Where(x, x, x) y = Range(a, a, a)", opset))
    mapper = Resolver(OppTree(None, None, ()), global_registry).mapper
    assert [bool(mapper.find(node).notes) for node in model.graphs[0].nodes[-2:]] == [is_refused] * 2
    assert bool(findings_of(model)) == is_refused
