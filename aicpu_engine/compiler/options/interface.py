"""Applying the options to a model in three steps: as it was read, after its fix-ups, and once it is inferred."""

from collections.abc import Mapping
from typing import Any

from aicpu_engine.compiler.forms import INPUT_FORM, OUTPUT_FORM, Form, padded_form
from aicpu_engine.compiler.options import outputs
from aicpu_engine.compiler.options.faults import BAD_VALUE, Faults, items_of, switches_of
from aicpu_engine.descriptors import UNKNOWN_RANK
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.findings import FindingCode
from aicpu_engine.frontends.frontend import Dialect, FixUpContext
from aicpu_engine.frontends.listing import conventions_of
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.text import quoted, suggestion

NODE_OPTIONS = ("out_nodes", "input_fp16_nodes", "is_input_adjust_hw_layout", "is_output_adjust_hw_layout")


class Interface:
    """What the options make of one model's inputs and outputs. An option that ATC refuses changes nothing."""

    def __init__(self, model: Model, dialect: Dialect, given: Mapping[str, Any], faults: Faults) -> None:
        """The model is as it was read."""
        self._model, self._faults, self._conventions = model, faults, conventions_of(model)
        self._given = given if self._conventions.is_parsed else {**given, **dict.fromkeys(NODE_OPTIONS)}
        self._nodes: dict[str, Node] = {}
        if self._text("out_nodes") or self._text("input_fp16_nodes"):
            self._nodes = {
                name: node for node, name in dialect.atc_names(model).items() if node.graph is model.graphs[0]
            }
        self._ports: list[outputs.Port] = []
        if text := self._text("out_nodes"):
            self._ports = outputs.chosen_ports(text, model, self._nodes, self._at("out_nodes"))
        # In some dialects only inference finds how many outputs a node has.
        self._chooses_late = not dialect.lists_unread_outputs
        if not self._chooses_late:
            self._choose_outputs()
        self._format = self._input_format()

    def drop_unneeded_ops(self, model: Model, context: FixUpContext) -> None:
        """The last of the fix-ups."""
        if self._ports:
            root = model.graphs[0]
            if self._chooses_late:
                root.outputs = []
            needed = [tensor.producer for tensor in root.outputs if tensor] or [port.node for port in self._ports]
            outputs.drop_unneeded_ops(model, needed, self._faults)

    def set_forms(self, aipp_config: bytes | AicpuError | None) -> None:
        if self._chooses_late:
            self._choose_outputs()
        inputs = [node.outputs[0] for node in inputs_of(self._model.graphs[0]) if node.outputs]
        halves = self._halves(inputs)
        forms = dict.fromkeys(inputs if self._format else (), Form(format=self._format)) | halves
        if aipp_config is not None:
            forms |= self._images(aipp_config, inputs, halves)
        for key, chosen in ((INPUT_FORM, forms), (OUTPUT_FORM, self._output_forms())):
            for tensor, form in chosen.items():
                tensor.attrs = {**tensor.attrs, key: form}

    def _text(self, name: str) -> str:
        value = self._given.get(name)
        return "" if value is None else str(value)

    def _at(self, name: str) -> Faults:
        return self._faults.at(f"--{name}")

    def _choose_outputs(self) -> None:
        if tensors := outputs.tensors_at(self._ports, self._at("out_nodes")):
            self._model.graphs[0].outputs = list(tensors)
        else:
            self._ports = []

    def _input_format(self) -> str | None:
        text, faults, allowed = self._text("input_format"), self._at("input_format"), self._conventions.input_formats
        word = faults.word(text, allowed)
        if text and not word:
            remedy = f"Give one of {', '.join(allowed)}. The flag only labels the inputs, and moves no data."
            faults.error(BAD_VALUE, f"ATC does not take {quoted(text)} for {self._conventions.name}", remedy)
        return word

    def _format_of(self, tensor: Tensor) -> str:
        stated = tensor.desc.format if tensor.desc.format in ("NCHW", "NHWC") else None
        return self._format or stated or self._conventions.input_formats[0]

    def _is_channels_last(self, tensor: Tensor) -> bool:
        name = self._format_of(tensor)
        return (self._conventions.input_formats[0] if name == "ND" else name).endswith("C")

    def _padded(self, tensor: Tensor, faults: Faults) -> Form:
        shape = tensor.desc.shape
        if len(shape) != 4 and UNKNOWN_RANK not in shape:
            cause = f"{quoted(tensor.name)} is not 4-D, so where ATC pads it is not known, and its size is a bound"
            faults.unsure(None, cause, "Give false for it.")
        return padded_form(len(shape), self._is_channels_last(tensor))

    def _halves(self, inputs: list[Tensor]) -> dict[Tensor, Form]:
        text, faults = self._text("input_fp16_nodes"), self._at("input_fp16_nodes")
        layout_faults = self._at("is_input_adjust_hw_layout")
        pads = switches_of(self._text("is_input_adjust_hw_layout"), layout_faults)
        if any(pads) and not text:
            layout_faults.ignored("it does nothing without --input_fp16_nodes")
        by_name = {tensor.producer.name: tensor for tensor in inputs}
        names, remedy = items_of(text) if text else [], f"Give some of {quoted(list(by_name))}, with ; between them."
        for name in (wrong := [name for name in names if name not in by_name]):
            if name in self._nodes:
                faults.error("E10017", f"{quoted(name)} is not an input", remedy)
            else:
                faults.error("E10016", f"no node is called {quoted(name)}{suggestion(name, by_name)}", remedy)
        plain = Form(DataType.DT_FLOAT16, format=self._format)
        return {
            by_name[name]: self._padded(by_name[name], layout_faults) if any(pads[index : index + 1]) else plain
            for index, name in enumerate(() if wrong else names)
        }

    def _images(
        self, config: bytes | AicpuError, inputs: list[Tensor], halves: dict[Tensor, Form]
    ) -> dict[Tensor, Form]:
        from aicpu_engine.compiler.options.aipp_inputs import AippInput, aipp_forms  # which loads protobuf

        faults = self._at("insert_op_conf")._replace(code=FindingCode.BAD_AIPP_CONFIG)
        if isinstance(config, AicpuError):
            faults.error(BAD_VALUE, config.detail, "Give the path of an AIPP config.")
            return {}
        if self._text("dynamic_dims"):
            remedy = "Use --dynamic_batch_size or --dynamic_image_size, or do without AIPP."
            faults.error(BAD_VALUE, "AIPP does not go with --dynamic_dims", remedy)
            return {}
        is_named = self._conventions.takes_tensor_names
        described = [
            AippInput(
                tensor, self._format_of(tensor), self._is_channels_last(tensor), tensor.name if is_named else None
            )
            for tensor in inputs
        ]
        return aipp_forms(config, described, halves, bool(self._text("dynamic_image_size")), faults)

    def _output_forms(self) -> dict[Tensor, Form]:
        results, faults = outputs.results_of(self._model.graphs[0]), self._at("is_output_adjust_hw_layout")
        pads, is_chosen = switches_of(self._text("is_output_adjust_hw_layout"), faults), bool(self._text("out_nodes"))
        if any(pads) and not is_chosen:
            faults.ignored("it does nothing without --out_nodes")
        ports = None if is_chosen and not self._ports else self._ports
        dtypes = outputs.output_types(self._text("output_type"), ports, len(results), self._at("output_type"))
        forms = {}
        for index, (tensor, dtype) in enumerate(zip(results, dtypes, strict=False)):
            if dtype is not None:
                forms[tensor] = Form(dtype)
            elif ports and any(pads[index : index + 1]):
                forms[tensor] = self._padded(tensor, faults)
        return forms
