"""Writers of GE's file formats, made from their specification and independent of our readers.

A model is a dict: {"attr": {...}, "graphs": [{"name": ..., "ops": [node(...), ...]}]}.
"""

import json
import struct

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

DTYPES = (
    "UNDEFINED FLOAT FLOAT16 INT8 UINT8 INT16 UINT16 INT32 INT64 UINT32 UINT64 BOOL DOUBLE STRING DUAL_SUB_INT8 "
    "DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT BF16 INT4"
)
LIST_TYPES = "NONE STRING INT FLOAT BOOL BYTES TENSOR_DESC TENSOR GRAPH NAMED_ATTRS DATA_TYPE"
MESSAGES = {
    "ModelDef": "1 name string, 2 version uint32, 3 custom_version string, 7 graph GraphDef*, 11 attr Entry*",
    "GraphDef": "1 name string, 4 input string*, 5 output string*, 6 op OpDef*, 11 attr Entry*",
    "OpDef": "1 name string, 2 type string, 5 input string*, 10 attr Entry*, 20 has_out_attr bool, 21 id int64, "
    "22 stream_id int64, 23 input_name string*, 24 src_name string*, 25 src_index int64*, 26 dst_name string*, "
    "27 dst_index int64*, 28 input_i int64*, 29 output_i int64*, 30 workspace int64*, 31 workspace_bytes int64*, "
    "32 is_input_const bool*, 33 input_desc Desc*, 34 output_desc Desc*, 35 subgraph_name string*, 99 novel int64",
    "Desc": "1 name string, 2 dtype DataType, 3 shape ShapeDef, 4 layout string, 5 attr Entry*, 9 has_out_attr bool, "
    "10 size int64, 11 weight_size int64, 12 reuse_input bool, 13 output_tensor bool, 14 device_type string, "
    "15 input_tensor bool, 16 real_dim_cnt int64, 17 reuse_input_index int64, 18 data_offset int64",
    "ShapeDef": "1 dim int64*",
    "TensorDef": "1 desc Desc, 2 data bytes",
    "NamedAttrs": "1 name string, 2 attr Entry*",
    "Entry": "1 key string, 2 value AttrDef",
    "AttrDef": "1 list ListValue, 2 s bytes, 3 i int64, 4 f float, 5 b bool, 7 bt bytes, 10 func NamedAttrs, "
    "11 td Desc, 12 t TensorDef, 13 g GraphDef, 14 list_list_int ListListInt, 15 dt int64",
    "ListValue": "2 s bytes*, 3 i int64*, 4 f float*, 5 b bool*, 7 bt bytes*, 8 td Desc*, 9 t TensorDef*, "
    "10 g GraphDef*, 11 na NamedAttrs*, 12 dt int64*, 20 val_type ListType",
    "ListListInt": "1 list_list_i ListInt*",
    "ListInt": "1 list_i int64*",
    "Submodel": "1 model_name string, 2 model_type string, 3 om_data bytes",
}


def _classes():
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="full.proto", package="full", syntax="proto3")
    for name, prefix, values in (("DataType", "DT_", DTYPES), ("ListType", "VT_LIST_", LIST_TYPES)):
        enum = file.enum_type.add(name=name)
        for number, value in enumerate(values.split()):
            enum.value.add(name=prefix + value, number=number)
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name, oneof_decl=[{"name": "value"}] * (name == "AttrDef"))
        for number, key, kind in map(str.split, fields.split(",")):
            field = message.field.add(name=key, number=int(number), label=3 if "*" in kind else 1)
            if kind[0].isupper():
                field.type_name = f".full.{kind.rstrip('*')}"
                field.type = kinds.TYPE_ENUM if kind.endswith("Type") else kinds.TYPE_MESSAGE
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.rstrip('*').upper()}")
            if name == "AttrDef":
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"full.{name}")) for name in MESSAGES}


PROTO = _classes()


def tensor(dtype, shape, size=0, **attr):
    return {"dtype": dtype, "shape": list(shape), "size": size, "attr": attr}


def node(name, op_type, inputs=(), outputs=(), attr=None, **fields):
    """`inputs` are "producer:index", or (that, the consumer's own descriptor)."""
    return {"name": name, "type": op_type, "in": list(inputs), "out": list(outputs), "attr": attr or {}, **fields}


def model(*ops, subgraphs=None, **attr):
    graphs = {"root": ops} | (subgraphs or {})
    return {"attr": attr, "graphs": [{"name": name, "ops": list(nodes)} for name, nodes in graphs.items()]}


def _linked(graph):
    """Yield each op with its edges and input descriptors."""
    made = {f"{op['name']}:{index}": desc for op in graph["ops"] for index, desc in enumerate(op["out"])}
    for op in graph["ops"]:
        pairs = [(item, made.get(item)) if isinstance(item, str) else item for item in op["in"]]
        yield op, [edge for edge, _ in pairs], [desc for _, desc in pairs if desc]


def _kind(value):
    return {bool: "b", int: "i", float: "f", str: "s"}[type(value)]


def _attr_def(value):
    if isinstance(value, bytes):
        return {"t": {"data": value}}
    if not isinstance(value, list):
        return {_kind(value): value.encode() if isinstance(value, str) else value}
    if value and isinstance(value[0], list):
        return {"list_list_int": {"list_list_i": [{"list_i": row} for row in value]}}
    return {"list": {_kind(value[0]): [v.encode() if isinstance(v, str) else v for v in value]} if value else {}}


def model_def(spec, compress=False):
    names, strings, is_string = [], [], []

    def entry(key, value):
        if not compress:
            return {"key": key, "value": _attr_def(value)}
        if key not in names:
            names.append(key)
            is_string.append(isinstance(value[0] if value and isinstance(value, list) else value, str))
        index = names.index(key)
        if is_string[index]:
            items = value if isinstance(value, list) else [value]
            strings.extend(items)
            value = list(map(strings.index, items)) if isinstance(value, list) else strings.index(value)
        code = chr(index % 127 + 1) + (chr(index // 127 + 1) if index >= 127 else "")
        return {"key": f"\0{code}", "value": _attr_def(value)}

    def desc(item):
        dtype = f"DT_{item['dtype']}" if isinstance(item["dtype"], str) else item["dtype"]
        attr = [entry(*pair) for pair in item["attr"].items()]
        return {"dtype": dtype, "shape": {"dim": item["shape"]}, "layout": "ND", "size": item["size"], "attr": attr}

    def op_def(op, edges, inputs):
        plain = {key: value for key, value in op.items() if key not in ("in", "out", "attr")}
        descs = {"input_desc": list(map(desc, inputs)), "output_desc": list(map(desc, op["out"]))}
        return {**plain, **descs, "input": edges, "attr": [entry(*pair) for pair in op["attr"].items()]}

    graphs = [{"name": g["name"], "op": [op_def(*linked) for linked in _linked(g)]} for g in spec["graphs"]]
    tables = {"attr_name_enum": names, "attr_value_enum": strings, "attrs_use_string_value": is_string}
    attr = spec["attr"] | ({"om_compress_version": 1, **tables} if compress else {})
    return PROTO["ModelDef"](name="m", graph=graphs, attr=[{"key": k, "value": _attr_def(v)} for k, v in attr.items()])


def air(spec, compress=False):
    return model_def(spec, compress).SerializeToString()


def ge_proto(spec, compress=False, **style):
    return text_format.MessageToString(model_def(spec, compress), **style).encode()


def atc_json(spec):
    def plain(field, value):
        if field.message_type:
            dropped = ("size", "workspace", "workspace_bytes", "output", "data")
            fields = [(f, v) for f, v in value.ListFields() if f.name not in dropped]
            record = {f.name: [plain(f, i) for i in v] if hasattr(v, "extend") else plain(f, v) for f, v in fields}
            return record or None
        if field.enum_type and value in field.enum_type.values_by_number:
            return field.enum_type.values_by_number[value].name
        return value.decode() if isinstance(value, bytes) else f"{value:g}" if isinstance(value, float) else value

    fields = model_def(spec).ListFields()
    return json.dumps({f.name: [plain(f, item) for item in v] for f, v in fields if f.message_type}, indent=2).encode()


def _literal(value):
    if isinstance(value, str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in data) + '"'
    return str(int(value) if isinstance(value, bool) else value)


def _attribute(name, value, suffix=""):
    if value and isinstance(value, list) and isinstance(value[0], list):
        return [line for k, row in enumerate(value) for line in _attribute(name, row, f"{suffix}_{k}")]
    items = value if isinstance(value, list) else [value]
    kind = {str: "STRING", bytes: "STRING", float: "FLOAT"}.get(type(items[0]) if items else int, "INT")
    kind += "S" * isinstance(value, list)
    key = kind.lower() if isinstance(value, list) else kind[0].lower()
    body = [f"{key}: {_literal(item)}" for item in items if item or isinstance(value, list)]
    name = "value_data" if isinstance(value, bytes) else name + suffix
    return ["attribute {", f"name: {_literal(name)}", *body, f"type: {kind}", "}"]


def _onnx_side(side, descs, level, json_from):
    lines = _attribute(f"{side}_nums", len(descs))
    for port, desc in enumerate(descs):
        plain = {"dtype": f"DT_{desc['dtype']}", "shape": desc["shape"], "layout": "ND", "size": desc["size"]}
        if len(descs) >= json_from:
            attrs = {k: text_format.MessageToString(PROTO["AttrDef"](**_attr_def(v))) for k, v in desc["attr"].items()}
            lines += _attribute(f"{side}_{port}", json.dumps(plain | attrs))
            continue
        attrs = {f"attr_{key}": value for key, value in desc["attr"].items() if _dumped(value, level)}
        for key, value in (plain | attrs).items():
            lines += _attribute(f"{side}_{key}", value, f":{port}")
    return lines


def _dumped(value, level):
    first = value[0] if value and isinstance(value, list) else value
    return value != [] and (level == 1 or not isinstance(first, str | bytes))


def ge_onnx(spec, level=1, json_from=20):
    def graph_lines(graph, extra=()):
        lines = []
        for op, edges, inputs in _linked(graph):
            lines += ["node {", *(f"input: {_literal(edge)}" for edge in edges)]
            lines += [f"name: {_literal(op['name'])}", f'op_type: "ge:{op["type"]}"']
            if level < 3:
                lines += _onnx_side("input_desc", inputs, level, json_from)
                lines += _onnx_side("output_desc", op["out"], level, json_from)
                members = {key: op[key] for key in ("output_i", "workspace", "workspace_bytes") if key in op}
                for key, value in sorted((op["attr"] | members).items()):
                    lines += _attribute(key, value) if _dumped(value, level) else []
            lines.append("}")
        return [*lines, *extra, f"name: {_literal(graph['name'])}"]

    hung = []
    for graph in spec["graphs"][1:]:
        hung += ["node {", f"name: {_literal(graph['name'])}", 'op_type: "subgraph"', "attribute {", 'name: "graph"']
        hung += ["g {", *graph_lines(graph), "}", "type: GRAPH", "}", "}"]
    lines = ["ir_version: 6", 'producer_name: "GE"', "graph {", *graph_lines(spec["graphs"][0], hung), "}", ""]
    return "\n".join(lines).encode()


def header(length, wide=True, kind=0, models=1, version=0x20000000, encrypted=0):
    head = bytearray(256)
    struct.pack_into("<4sII", head, 0, b"IMOD", 256, version)
    struct.pack_into("<IBBB", head, 76, 0 if wide else length, encrypted, 1, kind)
    struct.pack_into("<I", head, 156, models)
    struct.pack_into("<QBB", head, 184, length if wide else 0, 0, version == 0x20000000 and models > 1)
    if version == 0x10000000:
        head[156:194] = b"text can sit here in an old header".ljust(38, b"!")
    return bytes(head)


def table(sizes, wide=True, from_header=False):
    offset = 8 + 24 * len(sizes) if from_header else 0
    rows = [struct.pack("<I4x" if wide else "<I", len(sizes))]
    for kind, size in sizes:
        rows.append(struct.pack("<I4xQQ" if wide else "<III", kind, offset, size))
        offset += size
    return b"".join(rows)


def container(*groups, wide=True, kind=0, **options):
    body = b"".join(
        table([(number, len(data)) for number, data in group], wide, kind == 5) + b"".join(data for _, data in group)
        for group in groups
    )
    return header(len(body) + 256 * (kind == 5), wide, kind, len(groups), **options) + body


def om(spec, compress=False, **options):
    return container([(8, b"ports"), (0, air(spec, compress)), (1, bytes(64))], **options)


def dynamic_om(spec):
    """The first group lists every subgraph, not yet compiled, and each then has a group of its own."""
    stale = [graph | {"ops": [op | {"attr": {}} for op in graph["ops"]]} for graph in spec["graphs"][1:]]
    parts = [[spec["graphs"][0], *stale], *([graph] for graph in spec["graphs"][1:])]
    return container(*([(0, air(spec | {"graphs": graphs}, True)), (2, b"tasks")] for graphs in parts))


def flow(*files):
    wrapped = [(7, PROTO["Submodel"](model_name="s", model_type="NPU", om_data=f).SerializeToString()) for f in files]
    return container([(0, air({"attr": {}, "graphs": []})), (6, b"flow"), *wrapped], kind=3)


def bundle(*files):
    return container([(25, bytes(8)), *((24, file) for file in files)], kind=5)


WRITERS = {
    "om-64": om,
    "om-32": lambda spec: om(spec, wide=False),
    "om-version-1": lambda spec: om(spec, wide=False, version=0x10000000),
    "om-phone": lambda spec: container([(0, air(spec))], wide=False, kind=3, version=0x10000000),
    "om-compressed": lambda spec: om(spec, compress=True),
    "om-dynamic": dynamic_om,
    "om-flow": lambda spec: flow(om(spec)),
    "om-bundle": lambda spec: bundle(om(spec)),
    "air": air,
    "ge_proto": ge_proto,
    "ge_proto-one-line": lambda spec: ge_proto(spec, as_one_line=True, use_short_repeated_primitives=True),
    "ge_proto-compressed": lambda spec: ge_proto(spec, compress=True),
    "ge_onnx": ge_onnx,
    "ge_onnx-json-ports": lambda spec: ge_onnx(spec, json_from=1),
    "atc-json": atc_json,
}


def aicpu(vector, shape_type=None, **more):
    dynamic = {"_aicpu_unknown_shape": True, "_unknown_shape_type": shape_type} if shape_type else {}
    return {"_ge_attr_op_kernel_lib_name": "aicpu_ascend_kernel", "output_memsize_vector": vector, **dynamic, **more}


AI_CORE = {"_ge_attr_op_kernel_lib_name": "AIcoreEngine"}
# One op for each sizing rule, with the compiler's answers worked out by hand.
DYNAMIC = model(
    node("x", "Data", [], [tensor("BOOL", [64, 128])], {"_ge_attr_op_kernel_lib_name": "DNN_VM_GE_LOCAL_OP_STORE"}),
    node(
        "a:b/wh\u00e9re",
        "Where",
        ["x:0"],
        [tensor("INT64", [-1, 2], shape_range=[[0, 8192], [2, 2]])],
        aicpu([131072], 3),
    ),
    node("nms", "FrameworkOp", ["x:0", "x:-1"], [tensor("INT32", [-1])], aicpu([32], 4, original_type="NMS", iou=0.5)),
    node(
        "capped",
        "DecodeJpeg",
        ["x:0"],
        [tensor("UINT8", [-1, -1, 3], _tensor_max_shape=[480, 640, 3])],
        aicpu([921600], 4, _op_no_tiling=True),
    ),
    node("split", "Split", ["x:0"], [tensor("FLOAT16", [n]) for n in range(21)], aicpu(list(range(0, 42, 2)))),
    node("if", "If", ["x:0"], [tensor("BF16", [2])], AI_CORE, subgraph_name=["then", "", "else"]),
    subgraphs={
        "then": [node("cast", "Cast", [], [tensor("BF16", [])], aicpu([2], _op_no_tiling=False))],
        "else": [node("relu", "Relu", [], [tensor("BF16", [2])], AI_CORE)],
    },
)
