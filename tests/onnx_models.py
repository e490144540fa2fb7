"""Building ONNX models, and comparing a report with what onnxruntime really makes."""

import warnings
from functools import cache

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from aicpu_engine import size_file


def parse(text, opset=17, functions=""):
    """A model from a graph in ONNX's text syntax."""
    imports = f'"": {opset}, "my.domain": 1'
    return onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{imports}]>\n{text}\n{functions}")


def report_of(model, **options):
    return size_file(model.SerializeToString(), **options)


def outputs_of(report):
    """Each named tensor, which must appear once."""
    named = [output for result in report.results for output in getattr(result, "outputs", ()) if output.name]
    found = {output.name: output for output in named}
    assert len(found) == len(named)
    return found


def runner(model):
    """Return a function from inputs to every tensor of the root graph."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.output[:], copy.graph.value_info[:]
    names = [name for node in copy.graph.node for name in node.output if name]
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(copy.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda **feed: dict(zip(names, session.run(names, feed), strict=True))


def faults(outputs, real):
    """Name each tensor that is larger than its bound, or that is not what an exact size says."""
    found = []
    for name, array in real.items():
        size = sum(item.nbytes for item in array) if isinstance(array, list) else array.nbytes
        output = outputs[name]
        too_small = output.max_size is not None and output.max_size < size
        if (
            too_small
            or (output.bound == "exact" and output.size != size)
            or (output.bound == "upper" and output.size < size)
        ):
            found.append((name, size, output))
    return found


def _is_plain(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc" and value.dtype.isbuiltin == 1


@cache
def conformance_cases():
    """ONNX's own cases whose tensors are all plain numbers or bools."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    return [case for case in cases if case.data_sets and all(_is_plain(x) for side in case.data_sets[0] for x in side)]


def undeclared(case, widen=None):
    """Return the case's model with no output shapes and its small inputs constant, its outputs, and its limits.

    `widen` turns each dim of the other inputs into a range.
    """
    model, (inputs, outputs), limits = onnx.ModelProto(), case.data_sets[0], []
    model.CopyFrom(case.model)
    for info in model.graph.output:
        info.type.tensor_type.ClearField("shape")
    for index, (info, array) in enumerate(zip(model.graph.input, inputs, strict=True)):
        if array.size <= 16 and array.ndim <= 1 and (index or array.dtype.kind != "f" or not array.ndim):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), info.name))
        elif widen:
            limits.append(f"{info.name}:" + ",".join("{}~{}".format(*widen(dim)) for dim in array.shape))
    return model, dict(zip((info.name for info in model.graph.output), outputs, strict=True)), ";".join(limits)
