"""Our rules for onnxruntime's ops, ai.onnx.ml's and Ascend's, against onnxruntime on fixed dims and on ranges."""

import itertools
import re

import numpy as np
import onnx
import pytest
from onnx import helper

from aicpu_engine import plan_memory
from tests.onnx_models import faults, outputs_of, report_of, runner

DOMAINS = {"ms": "com.microsoft", "ml": "ai.onnx.ml", "blocked": "com.microsoft.nchwc"}
TYPES = {"f": "float", "u": "uint8", "b": "int8", "h": "int16", "i": "int32", "l": "int64", "t": "bool"}
SPANS = {"n": (1, 3), "m": (4, 7)}
Q = "s,z"
TREE = (
    'nodes_treeids=[0], nodes_nodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"], nodes_values=[0.0], '
    "nodes_truenodeids=[0], nodes_falsenodeids=[0]"
)
SVM = "coefficients=[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0], kernel_params=[1.0,0.0,1.0]"
TOTAL = "d = Shape(f[m]) e = Cast<to=6>(d) k = Sub(e,one) "

# An input is written in place, as its dtype's letter and its dims.
RUNS = [
    f"y = ms.QLinearAdd(u[n,1],{Q},u[m],{Q},{Q})",
    f"y = ms.QLinearMul(u[1],{Q},u[n,m],{Q},{Q})",
    f"y = ms.QLinearWhere(t[n,1],u[1],{Q},u[m],{Q},{Q})",
    f"y = ms.QLinearConcat<axis=-1>({Q},u[n,m],{Q},u[n,2],{Q})",
    f"y = ms.QLinearSigmoid(u[n,m],{Q},{Q}) w = ms.QLinearLeakyRelu(y,{Q},{Q})",
    f"y = ms.QLinearSoftmax<opset=13>(u[n,m],{Q},{Q})",
    f"y = ms.QLinearAveragePool<kernel_shape=[2,2], pads=[1,1,1,1]>(u[n,8,m,4],{Q},{Q})",
    f"y = ms.QLinearAveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1, channels_last=1>(u[n,m,5,3],{Q},{Q})",
    f"y = ms.QLinearGlobalAveragePool<channels_last=1>(u[n,m,5,3],{Q},{Q})",
    f"y = ms.QLinearGlobalAveragePool<channels_last=0>(u[n,m,5,3],{Q},{Q})",
    f"y = ms.QLinearConv<channels_last=1>(u[n,m,5,3],{Q},u[8,3,2,2],{Q},{Q},i[8])",
    f"y = QLinearConv(u[n,3,m,5],{Q},u[8,3,2,2],{Q},{Q})",
    "y = ConvInteger(u[n,3,m,5],u[8,3,2,2],z,z)",
    f"y = ms.QuantizeLinear(f[n,m],{Q}) w = ms.DequantizeLinear(y,{Q})",
    f'y = ms.QGemm<transB=1>(u[n,4],{Q},u[m,4],{Q},"",{Q})',
    f"y = ms.QGemm<transA=1>(u[4,n],{Q},u[4,m],{Q})",
    "y = ms.MatMulIntegerToFloat(u[n,m,4],b[4,8],s,s)",
    "y = ms.DynamicQuantizeMatMul(f[n,m,4],b[4,8],s)",
    "y = ms.MatMulInteger16(h[n,4],h[4,m])",
    "y = ms.MatMulNBits<K=32, N=5, bits=4, block_size=16>(f[n,m,32],u[5,2,8],f[5,2])",
    "y = ms.MatMulBnb4<K=32, N=4, block_size=16, quant_type=1>(f[n,m,32],u[64],f[8])",
    "y = ms.GatherBlockQuantized<block_size=16>(u[9,16],l[n,m],f[9,2])",
    "y = ms.GatherBlockQuantized<block_size=16, bits=8>(u[9,32],l[n,m],f[9,2])",
    'y, v, w = ms.DynamicQuantizeLSTM<hidden_size=2>(f[m,n,3],u[1,3,8],u[1,2,8],"","","","","",f[1],u[1],f[1],u[1])',
    'y = ms.FusedConv<activation="Relu", group=2, strides=[2,1]>(f[n,4,m,5],f[6,2,3,3],f[6])',
    'y = ms.FusedGemm<activation="Relu", transA=1>(f[4,n],f[4,m])',
    "y = ms.FusedMatMul<transA=1, transBatchA=1>(f[3,n,m],f[n,3,2])",
    "y = ms.FusedMatMul<transB=1, transBatchB=1>(f[n,2,3],f[m,n,3])",
    "y = ms.TransposeMatMul<transB=1>(f[n,2,3],f[m,3])",
    "y = ms.NhwcMaxPool<kernel_shape=[2,2], pads=[1,1,1,1]>(u[n,m,5,3])",
    "y = ms.Gelu(f[n,m]) v = ms.FastGelu(y) w = ms.QuickGelu(y) r = ms.BiasGelu(y,f[m]) q = ms.Trilu(y)",
    "y = ms.Inverse(f[n,1,1]) w = ms.GridSample(f[n,2,3,3],f[n,m,5,2])",
    "y, v, w = LayerNormalization<axis=1>(f[n,m,4],f[m,4])",
    "y, v = SimplifiedLayerNormalization(f[n,m,4],f[4])",
    "y, v, w, r = ms.SkipLayerNormalization(f[n,m,4],f[1,m,4],f[4],f[4])",
    'y, "", "", r = ms.SkipSimplifiedLayerNormalization(f[n,m,4],f[n,m,4],f[4])',
    'y, v, w = ms.EmbedLayerNormalization(i[n,m],"",f[9,4],f[9,4],"",f[4],f[4])',
    "y, v = ms.QEmbedLayerNormalization(i[n,m],i[n,m],u[9,4],u[9,4],u[2,4],u[4],u[4],i[n,m],s,s,s,s,s,z,z,z,z,z)",
    "y = ms.RotaryEmbedding(f[n,2,m,8],l[n,m],f[9,4],f[9,4])",
    'y, v = ms.Attention<num_heads=2>(f[2,n,6],f[6,24],f[24],"",f[2,2,2,m,4])',
    "y = ms.Attention<num_heads=2, qkv_hidden_sizes=[4,4,16]>(f[n,m,6],f[6,24],f[24])",
    'y, v = ms.QAttention<num_heads=2>(u[2,n,8],u[8,24],f[24],s,s,"",z,z,f[2,2,2,m,4])',
    'y, v, w = ms.MultiHeadAttention<num_heads=2>(f[1,n,8],f[1,2,8],f[1,2,8],"","","",f[1,2,m,4],f[1,2,m,4])',
    "y, v, w = ms.MultiHeadAttention<num_heads=2>(f[2,n,8],f[2,m,8],f[2,m,12])",
    "y = ms.MultiHeadAttention<num_heads=2>(f[2,n,8],f[2,2,m,4],f[2,2,m,4])",
    TOTAL + 'y, v, w = ms.GroupQueryAttention<num_heads=4, kv_num_heads=2>(f[1,m,32],f[1,m,16],f[1,m,16],"","",k,e)',
    TOTAL + 'y, v, w = ms.GroupQueryAttention<num_heads=4, kv_num_heads=2>(f[1,1,64],"","",f[1,2,6,8],f[1,2,6,8],k,e)',
    "d = Shape(f[m]) k = Cast<to=6>(d) c = Add(k,one) e = Add(c,i[1]) "  # the total depends on data
    'y, v, w = ms.GroupQueryAttention<num_heads=4, kv_num_heads=2>(f[1,1,64],"","",f[1,2,m,8],f[1,2,m,8],k,e)',
    "y = blocked.ReorderInput(f[n,16,m,4]) v = blocked.Conv(y,f[16,16,3,3]) w = blocked.ReorderOutput<channels=9>(v) "
    "r = blocked.MaxPool<kernel_shape=[2,2]>(y) q = blocked.AveragePool<kernel_shape=[2,2]>(y) "
    "a = blocked.GlobalMaxPool(y) c = blocked.GlobalAveragePool(y) d = blocked.Upsample<scales=[1,1,2,3]>(y)",
    "y = ml.ArrayFeatureExtractor(f[5],l[n,m]) w = ml.ArrayFeatureExtractor(f[n,2,5],l[m])",
    "y = ml.Binarizer(f[n,m]) v = ml.Normalizer(l[n,m]) w = ml.Scaler<offset=[0.0], scale=[1.0]>(l[n,m])",
    "y = ml.Imputer<imputed_value_floats=[1.0]>(f[n,m]) w = ml.OneHotEncoder<cats_int64s=[0,1,2]>(l[n,m])",
    "y = ml.FeatureVectorizer<inputdimensions=[9,2]>(f[n,m],f[n,2])",
    "y = ml.LabelEncoder<keys_floats=[1.0], values_int64s=[2]>(f[n,m])",
    "y = ml.LinearRegressor<targets=2, coefficients=[1.0,1.0], intercepts=[0.0,0.0]>(f[n,1])",
    "y, w = ml.LinearClassifier<classlabels_ints=[0,1], coefficients=[1.0], intercepts=[0.0]>(f[n,1])",
    "y = ml.SVMRegressor<coefficients=[1.0], rho=[0.0], kernel_params=[1.0,0.0,1.0]>(f[n,1])",
    f"y, w = ml.SVMClassifier<classlabels_ints=[0,1,2,3], vectors_per_class=[1,1,1,1], {SVM}, "
    "support_vectors=[1.0,1.0,1.0,1.0], rho=[0.0,0.0,0.0,0.0,0.0,0.0]>(f[n,1])",
    f"y = ml.TreeEnsembleRegressor<n_targets=3, {TREE}, "
    "target_treeids=[0], target_nodeids=[0], target_ids=[0], target_weights=[1.0]>(f[n,m])",
    f"y, w = ml.TreeEnsembleClassifier<classlabels_int64s=[0,1], {TREE}, "
    "class_treeids=[0], class_nodeids=[0], class_ids=[0], class_weights=[1.0]>(f[n,m])",
    "d = Shape(f[n,2,m,5]) y = AffineGrid(f[n,2,3],d)",
    "d = Shape(f[n,2,m,5,2]) y = AffineGrid(f[n,3,4],d)",
    "d = Size(f[n,m]) y = HannWindow(d) v = HammingWindow<output_datatype=11>(d) w = BlackmanWindow(d)",
    "y = MaxRoiPool<pooled_shape=[2,3]>(f[1,n,8,8],f[m,5])",
    "y = RandomNormalLike<dtype=11>(f[n,m]) v = Multinomial<sample_size=5>(f[n,m]) w = RandomUniform<shape=[2,3]>()",
    *(
        f'y = ConvTranspose<strides=[3,2], auto_pad="{pad}", output_padding=[{extra},1]>(f[n,2,m,5],f[2,1,{size},3])'
        for pad, extra, size in itertools.product(("SAME_UPPER", "SAME_LOWER", "VALID"), (0, 2), (1, 4))
    ),
]


def model_of(body):
    inputs = []

    def declare(match):
        inputs.append(f"{TYPES[match[1]]}[{match[2]}] x{len(inputs)}")
        return f"x{len(inputs) - 1}"

    body = re.sub(r"\b([a-z])\[([\w,]*)\]", declare, body)
    body = re.sub(rf"\b({'|'.join(DOMAINS)})\.", lambda match: f"{DOMAINS[match[1]]}.", body)
    return onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1, "com.microsoft.nchwc": 1, "ai.onnx.ml": 3]> '
        f"g ({', '.join(inputs)}) => () <float s = {{1.0}}, uint8 z = {{0}}, int32[1] one = {{1}}> {{ {body} }}"
    )


def zeros(model, lengths):
    kinds = {info.name: info.type.tensor_type for info in model.graph.input}
    return {
        name: np.zeros(
            [lengths.get(dim.dim_param, dim.dim_value) for dim in kind.shape.dim],
            helper.tensor_dtype_to_np_dtype(kind.elem_type),
        )
        for name, kind in kinds.items()
    }


@pytest.mark.parametrize("body", RUNS, ids=lambda body: re.findall(r"(\w+)(?:<[^>]*>)?\(", body)[-1])
def test_the_bound_is_the_largest_real_size(body):
    model = model_of(body)
    spans = {name: span for name, span in SPANS.items() if re.search(rf"\b{name}\b", body)}
    execute, ranged = runner(model), outputs_of(report_of(model, dim=spans))
    for point in itertools.product(*spans.values()):
        lengths = dict(zip(spans, point, strict=True))
        real = execute(**zeros(model, lengths))
        fixed = outputs_of(report_of(model, dim=[f"{name}={length}" for name, length in lengths.items()]))
        assert faults(fixed, real) == faults(ranged, real) == []
    # The last point is the largest. Runtimes differ where a transposed kernel is shorter than its stride.
    if "f[2,1,1,3]" not in body:
        assert {name: ranged[name].max_size for name in real} == {name: array.nbytes for name, array in real.items()}


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("y = AscendQuant<scale=1.0, offset=0.0>(f[2,3])", 6),
        ('y = AscendQuant<dst_type="INT16">(f[2,3])', 12),
        ("y = AscendAntiQuant(b[2,3])", 24),
        ("y = Conv(b[1,3,8,8],b[4,3,3,3],i[4])", 576),
        ("y = ConvTranspose(b[1,3,2,2],b[3,1,3,3])", 64),
        ("y = MatMul(b[2,3],b[3,5])", 40),
        ("y = Gemm(b[2,3],b[3,5])", 40),
        ("c = MatMul(b[2,3],b[3,5]) y = AscendDequant(c,l[5])", 40),
        ("y = ms.NhwcConv(f[1,8,8,3],f[4,3,3,3])", 576),
        ('y = ms.NhwcFusedConv<activation="Relu">(f[1,8,6,2],f[4,3,1,2])', 576),
        (f"y = ms.QLinearReduceMean<axes=[1], keepdims=0>(u[2,3,4],{Q},{Q})", 8),
        ("y = ms.BiasSplitGelu(f[1,2,8],f[8])", 32),
    ],
)
def test_ops_that_onnxruntime_cannot_run_on_a_cpu(body, size):
    assert outputs_of(report_of(model_of(body)))["y"].max_size == size


@pytest.mark.parametrize(
    "body",
    [
        "y = Conv(f[1,4,8,8],f[4,3,3,3])",
        "y = Conv(f[1,3,8,8],f[4,3,3,3],f[5])",
        "y = Conv<group=2>(f[1,6,8,8],f[5,3,3,3])",
        "y = Conv<kernel_shape=[2,2]>(f[1,3,8,8],f[4,3,3,3])",
        "y = ConvTranspose(f[1,4,8,8],f[3,2,3,3])",
        "y = ConvTranspose<group=2>(f[1,4,8,8],f[4,2,3,3],f[2])",
        "y = ms.FusedConv(f[1,4,8,8],f[4,3,3,3])",
        "y = BatchNormalization(f[1,4,8,8],f[3],f[3],f[3],f[3])",
        "y = GroupNormalization<num_groups=3>(f[1,4,8,8],f[4],f[4])",
        "y = LayerNormalization(f[2,4],f[3])",
        "y = InstanceNormalization(f[1,4,8,8],f[3],f[3])",
        "y = ms.MatMulNBits<K=32, N=5, bits=4, block_size=16>(f[2,16],u[5,2,8],f[5,2])",
    ],
)
def test_what_onnxruntime_refuses_is_refused(body):
    model = model_of(body)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        runner(model)(**zeros(model, {}))
    assert report_of(model).summary.refused == 1


def test_an_op_of_onnxruntime_with_no_rule_of_ours_gets_no_size_from_a_library():
    (result,) = report_of(model_of("y = ms.CDist(f[2,3],f[5,3])")).results
    assert "no rule knows" in str(result)


@pytest.mark.parametrize(
    ("body", "padded"),
    [
        ("y = ms.FusedConv(f[1,3,64,64],f[4,3,1,1])", 16 * 2),  # 16 channels of float16
        (f"y = QLinearConv(u[1,3,64,64],{Q},u[4,3,1,1],{Q},{Q})", 32),  # 32 channels of uint8
        (f"y = ms.QLinearConv<channels_last=1>(u[1,64,64,3],{Q},u[4,3,1,1],{Q},{Q})", 32),
        ("y = ms.NhwcConv(f[1,64,64,3],f[4,1,1,3])", 16 * 2),
    ],
)
def test_the_estimate_pads_the_input_and_the_output_of_a_convolution(body, padded):
    model = model_of(body)
    model.graph.output.add(name="y")
    assert plan_memory(model.SerializeToString()).footprint.work >= 2 * padded * 64 * 64
