"""The fields of GE's model messages: those that we read, and those that we know and pass over."""

from aicpu_engine.frontends.protobuf.schema import Field

# A map is a list of entries on the wire. Strings are read as bytes, as GE does not keep them valid UTF-8.
READ = {
    "ModelDef": {"graph": Field(7, "GraphDef", True), "attr": Field(11, "Entry", True)},
    "GraphDef": {"name": Field(1, "bytes"), "output": Field(5, "bytes", True), "op": Field(6, "OpDef", True)},
    "OpDef": {
        "name": Field(1, "bytes"),
        "type": Field(2, "bytes"),
        "input": Field(5, "bytes", True),
        "attr": Field(10, "Entry", True),
        "output_i": Field(29, "int64", True),
        "workspace": Field(30, "int64", True),
        "workspace_bytes": Field(31, "int64", True),
        "input_desc": Field(33, "TensorDescriptor", True),
        "output_desc": Field(34, "TensorDescriptor", True),
        "subgraph_name": Field(35, "bytes", True),
    },
    "TensorDescriptor": {
        "dtype": Field(2, "int32"),
        "shape": Field(3, "ShapeDef"),
        "layout": Field(4, "bytes"),
        "attr": Field(5, "Entry", True),
        "size": Field(10, "int64"),
    },
    "ShapeDef": {"dim": Field(1, "int64", True)},
    "TensorDef": {"desc": Field(1, "TensorDescriptor"), "data": Field(2, "bytes")},
    "Entry": {"key": Field(1, "bytes"), "value": Field(2, "AttrDef")},
    "AttrDef": {
        "list": Field(1, "ListValue"),
        "s": Field(2, "bytes"),
        "i": Field(3, "int64"),
        "f": Field(4, "float"),
        "b": Field(5, "bool"),
        "func": Field(10, "NamedAttrs"),
        "t": Field(12, "TensorDef"),
        "list_list_int": Field(14, "ListListInt"),
        "dt": Field(15, "int64"),
    },
    "NamedAttrs": {"attr": Field(2, "Entry", True)},
    "ListValue": {
        "s": Field(2, "bytes", True),
        "i": Field(3, "int64", True),
        "f": Field(4, "float", True),
        "b": Field(5, "bool", True),
        "dt": Field(12, "int64", True),
    },
    "ListListInt": {"list_list_i": Field(1, "ListInt", True)},
    "ListInt": {"list_i": Field(1, "int64", True)},
}


def _numbered(fields: str) -> dict[int, str]:
    return {int(number): name for number, name in (field.split(":") for field in fields.split())}


# Any other field of these messages comes from a GE that we do not know, and gets a note.
PASSED_OVER = {
    "ModelDef": _numbered("1:name 2:version 3:custom_version 12:attr_groups"),
    "GraphDef": _numbered("4:input 11:attr 12:attr_groups"),
    "OpDef": _numbered(
        "11:attr_groups 20:has_out_attr 21:id 22:stream_id 23:input_name 24:src_name 25:src_index 26:dst_name "
        "27:dst_index 28:input_i 32:is_input_const"
    ),
    "TensorDescriptor": _numbered(
        "1:name 6:attr_groups 9:has_out_attr 11:weight_size 12:reuse_input 13:output_tensor 14:device_type "
        "15:input_tensor 16:real_dim_cnt 17:reuse_input_index 18:data_offset 19:cmps_size 20:cmps_tab "
        "21:cmps_tab_offset"
    ),
}
KNOWN = {message: {*READ[message], *fields.values()} for message, fields in PASSED_OVER.items()}
