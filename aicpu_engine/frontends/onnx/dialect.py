"""What is particular to an ONNX graph once it is read."""

from aicpu_engine.frontends.frontend import Dialect
from aicpu_engine.frontends.onnx.external_data import explain_external_constants
from aicpu_engine.frontends.onnx.header import atc_names
from aicpu_engine.frontends.onnx.incomplete import mark_incomplete_nodes
from aicpu_engine.frontends.onnx.inline import inline_functions
from aicpu_engine.frontends.onnx.ports import on_ge_ports
from aicpu_engine.frontends.onnx.refusals import parser_findings

DIALECT = Dialect(
    before_inference=(inline_functions, mark_incomplete_nodes),
    after_inference=(explain_external_constants,),
    uses_ge_rules=False,
    has_hashable_attrs=True,
    on_ge_ports=on_ge_ports,
    parser_findings=parser_findings,
    atc_names=atc_names,
)
