"""Inputs of any size that once cost far more than their size, for the tests and the benchmarks."""

import json

from tests import ge_files as ge
from tests import tensorflow_graphs as tf
from tests.onnx_models import parse

OP = b'{"type":"Abs","outputs":[{"dtype":"float32","shape":[2,3]}]}'
SINGLE_OP = b'{"op":"Abs","output_desc":[{"format":"ND","type":"float","shape":[2,3]}]}'


def _onnx(inputs, body, functions=""):
    return parse(f"g ({inputs}) => () {{ {body} }}", functions=functions).SerializeToString()


def _graph_def(*parts):
    return ("".join(parts) + "versions { producer: 1882 }").encode()


def op_list(count, op=OP, before=b"[", after=b"]"):
    return b"".join([before, (op + b",") * (count - 1), op, after])


def op_lines(count):
    return (OP + b"\n") * count


def nested_loops(depth):
    """The innermost body adds one element to the value that every loop carries."""
    body = f"y{depth} = Concat<axis=0>(x{depth}, one)"
    for n in range(depth, 0, -1):
        graph = f"b{n} (int64 i{n}, bool c{n}, float[?] x{n}) => (bool c{n}, float[?] y{n}) {{ {body} }}"
        body = f"y{n - 1} = Loop(trips, go, x{n - 1}) <body = {graph}>"
    return _onnx("float[1] x0, float[1] one, bool go", f"trips = Constant<value = int64 {{2}}>() {body}")


def nested_scans(depth):
    body = f"y{depth} = Concat<axis=0>(x{depth}, r{depth})"
    for n in range(depth, 0, -1):
        graph = f"b{n} (float[?] x{n}, float[1] r{n}) => (float[?] y{n}) {{ {body} }}"
        body = f"y{n - 1} = Scan(x{n - 1}, rows) <num_scan_inputs = 1, body = {graph}>"
    return _onnx("float[1] x0, float[2,1] rows", body)


def nested_ifs(depth):
    body = f"y{depth} = Concat<axis=0>(x, x)"
    for n in range(depth, 0, -1):
        other = f"e{n} () => (float[?] z{n}) {{ z{n} = Relu(x) }}"
        body = f"y{n - 1} = If(go) <then_branch = t{n} () => (float[?] y{n}) {{ {body} }}, else_branch = {other}>"
    return _onnx("float[1] x, bool go", body)


def nested_whiles(depth):
    def loop(n):
        return tf.node("y", "While", "x", cond='func { name: "go" }', body=f'func {{ name: "b{n}" }}')

    grow = tf.const("axis", "int_val: 0"), tf.node("y", "ConcatV2", "x", "x", "axis:output:0", N="i: 2")
    bodies = [tf.function(f"b{n}", "x", "y:output:0", *([loop(n - 1)] if n else grow)) for n in range(depth)]
    go = tf.function("go", "x", "c:output:0", tf.const("c", "bool_val: true", dtype="BOOL"))
    return _graph_def(tf.placeholder("x", 1), loop(depth - 1), go, *bodies)


def doubling_functions(count):
    """Each function calls the one before twice."""
    head = '<domain: "my.domain", opset_import: ["": 17, "my.domain": 1]>'
    bodies = ["y = Relu(x)", *(f"t = my.domain.f{n}(x) y = my.domain.f{n}(t)" for n in range(count - 1))]
    functions = "\n".join(f"{head} f{n} (x) => (y) {{ {body} }}" for n, body in enumerate(bodies))
    return _onnx("float[2] x", f"y = my.domain.f{count - 1}(x)", functions)


def doubling_tensorflow_functions(count):
    bodies = [[tf.node("t", f"f{n}", "x"), tf.node("y", f"f{n}", "t:r0:0")] for n in range(count - 1)]
    functions = [tf.function(f"f{n + 1}", "x", "y:r0:0", *body) for n, body in enumerate(bodies)]
    first = tf.function("f0", "x", "y:y:0", tf.node("y", "Abs", "x"))
    return _graph_def(tf.placeholder("x", 2), tf.node("y", f"f{count - 1}", "x"), first, *functions)


def doubling_ranks(count):
    return _onnx("int64[1,1,1] x0", " ".join(f"x{n + 1} = Gather(x{n}, x{n})" for n in range(count)))


def doubling_tensorflow_ranks(count):
    nodes = [tf.node(f"x{n + 1}", "GatherV2", f"x{n}", f"x{n}", "axis") for n in range(count)]
    return _graph_def(tf.placeholder("x0", 1, 1, 1, dtype="INT32"), tf.const("axis", "int_val: 0"), *nodes)


def named_concat(count):
    """Each input has names of its own, on the axis and off it."""
    inputs = ", ".join(f"float[a{n},b{n}] x{n}" for n in range(count))
    return _onnx(inputs, f"y = Concat<axis=0>({', '.join(f'x{n}' for n in range(count))})")


def concat_chain(count):
    """Each Concat adds an input with a name of its own to the result of the one before."""
    inputs = ", ".join(f"float[a{n}] x{n}" for n in range(count))
    return _onnx(f"float[1] y0, {inputs}", " ".join(f"y{n + 1} = Concat<axis=0>(y{n}, x{n})" for n in range(count)))


def many_outputs(count):
    outputs = [{"dtype": "float32", "shape": [-1, 4], "shape_range": [[1, 8], [4, 4]]}] * count
    return json.dumps({"type": "Split", "outputs": outputs}).encode()


def wide_split(count):
    return _onnx(f"float[N,4] x, int64[{count}] parts", f"{', '.join(f'y{n}' for n in range(count))} = Split(x, parts)")


def ownerless_subgraphs(count):
    """A `ge_onnx` dump in which no subgraph is named after the op that runs it."""
    output = [ge.tensor("FLOAT", [2])]
    calls = [ge.node(f"call{n}", "PartitionedCall", (), output) for n in range(count)]
    return ge.ge_onnx(
        ge.model(*calls, subgraphs={f"s{n}": [ge.node(f"d{n}", "Data", (), output)] for n in range(count)})
    )


def compress_chain(count):
    return _onnx("float[N] x0, bool[M] keep", " ".join(f"x{n + 1} = Compress(x{n}, keep)" for n in range(count)))


def relu_chain(count):
    return _onnx("float[1,64] x0", " ".join(f"x{n + 1} = Relu(x{n})" for n in range(count)))


def fan(count, in_place=False):
    """Relus of one input, into one Concat. With one row its parts lie end to end, and a Softmax reads it."""
    relus, parts = " ".join(f"r{n} = Relu(x)" for n in range(count)), ", ".join(f"r{n}" for n in range(count))
    join = f"{relus} y = Concat<axis=1>({parts})"
    return _onnx("float[1,64] x", f"{join} z = Softmax(y)") if in_place else _onnx("float[2,64] x", join)


def many_results(count):
    """Each step of a chain of views is an output of the model, as is each Relu of its input."""
    steps = (
        f"x{n + 1} = {'Flatten<axis=0>' if n % 2 else 'Flatten<axis=2>'}(x{n}) r{n} = Relu(x0)"
        for n in range(count // 2)
    )
    results = ", ".join(f"float[] x{n + 1}, float[] r{n}" for n in range(count // 2))
    return parse(f"g (float[2,64] x0) => ({results}) {{ {' '.join(steps)} }}").SerializeToString()


_LAYER = """
    n# = LayerNormalization(x#, scale, bias)  s# = Shape<end=2>(n#)  split# = Concat<axis=0>(s#, heads)
    q# = MatMul(n#, w)  qh# = Reshape(q#, split#)  qt# = Transpose<perm=[0,2,1,3]>(qh#)
    k# = MatMul(n#, w)  kh# = Reshape(k#, split#)  kt# = Transpose<perm=[0,2,3,1]>(kh#)
    v# = MatMul(n#, w)  vh# = Reshape(v#, split#)  vt# = Transpose<perm=[0,2,1,3]>(vh#)
    a# = MatMul(qt#, kt#)  m# = Add(a#, mask)  p# = Softmax(m#)  c# = MatMul(p#, vt#)
    ct# = Transpose<perm=[0,2,1,3]>(c#)  whole# = Shape(n#)  j# = Reshape(ct#, whole#)  r# = Add(x#, j#)
    l# = LayerNormalization(r#, scale, bias)  u# = MatMul(l#, up)  g# = Relu(u#)  d# = MatMul(g#, down)"""


def transformer(count, batch="2", tokens="128"):
    """Layers of 25 nodes, which share their weights and a mask."""
    weights = {"scale": "64", "bias": "64", "w": "64,64", "up": "64,256", "down": "256,64"}
    inputs = [f"float[{batch},{tokens},64] x0", f"float[{batch},1,1,{tokens}] mask"]
    inputs += (f"float[{dims}] {name}" for name, dims in weights.items())
    layers = " ".join(f"{_LAYER} x{n + 1} = Add(r#, d#)".replace("#", str(n)) for n in range(count // 25))
    return _onnx(", ".join(inputs), f"heads = Constant<value = int64[2] {{4, 16}}>() {layers}")
