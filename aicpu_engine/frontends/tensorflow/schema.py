"""The fields that we read of TensorFlow's GraphDef."""

from aicpu_engine.frontends.protobuf.schema import Field

# For each dtype, a tensor that has no `tensor_content` lists its elements in one of these.
ELEMENT_FIELDS = {
    "float_val": Field(5, "float", True),
    "double_val": Field(6, "double", True),
    "int_val": Field(7, "int32", True),
    "int64_val": Field(10, "int64", True),
    "bool_val": Field(11, "bool", True),
    "half_val": Field(13, "int32", True),
    "uint32_val": Field(16, "uint32", True),
    "uint64_val": Field(17, "uint64", True),
}
_ATTR_VALUES = {
    "s": (2, "bytes"),
    "i": (3, "int64"),
    "f": (4, "float"),
    "b": (5, "bool"),
    "type": (6, "int32"),
    "shape": (7, "TensorShapeProto"),
    "tensor": (8, "TensorProto"),
}

READ = {
    "GraphDef": {
        "node": Field(1, "NodeDef", True),
        "library": Field(2, "FunctionDefLibrary"),
        "versions": Field(4, "VersionDef"),
    },
    "VersionDef": {"producer": Field(1, "int32")},
    "NodeDef": {
        "name": Field(1, "bytes"),
        "op": Field(2, "bytes"),
        "input": Field(3, "bytes", True),
        "attr": Field(5, "AttrEntry", True),
    },
    "AttrEntry": {"key": Field(1, "bytes"), "value": Field(2, "AttrValue")},
    "AttrValue": {
        "list": Field(1, "ListValue"),
        **{name: Field(number, kind) for name, (number, kind) in _ATTR_VALUES.items()},
        "placeholder": Field(9, "bytes"),
        "func": Field(10, "NameAttrList"),
    },
    "ListValue": {
        **{name: Field(number, kind, True) for name, (number, kind) in _ATTR_VALUES.items()},
        "func": Field(9, "NameAttrList", True),
    },
    "NameAttrList": {"name": Field(1, "bytes"), "attr": Field(2, "AttrEntry", True)},
    "TensorProto": {
        "dtype": Field(1, "int32"),
        "tensor_shape": Field(2, "TensorShapeProto"),
        "tensor_content": Field(4, "bytes"),
        **ELEMENT_FIELDS,
    },
    "TensorShapeProto": {"dim": Field(2, "Dim", True), "unknown_rank": Field(3, "bool")},
    "Dim": {"size": Field(1, "int64")},
    "FunctionDefLibrary": {"function": Field(1, "FunctionDef", True)},
    "FunctionDef": {
        "signature": Field(1, "OpDef"),
        "node_def": Field(3, "NodeDef", True),
        "ret": Field(4, "TextEntry", True),
    },
    "TextEntry": {"key": Field(1, "bytes"), "value": Field(2, "bytes")},
    "OpDef": {
        "name": Field(1, "bytes"),
        "input_arg": Field(2, "ArgDef", True),
        "output_arg": Field(3, "ArgDef", True),
    },
    "ArgDef": {"name": Field(1, "bytes")},
}
