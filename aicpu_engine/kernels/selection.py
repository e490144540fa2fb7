"""CheckSupported: whether an engine's entry takes an op."""

from collections.abc import Sequence
from itertools import takewhile

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.catalogue import Entry, Port
from aicpu_engine.kernels.catalogue_files import CatalogueFile
from aicpu_engine.kernels.engines import HOST, TF
from aicpu_engine.results import Kernel

_OMITTED = DataType.DT_UNDEFINED
_PACKED_IN_MODEL = ("libcpu_kernels.so", "libpt_kernels.so")
_PLAIN_LAYOUTS = {"FRACTAL_Z": ("NCHW", "HWCN"), "FRACTAL_Z_3D": ("NCDHW", "DHWCN", "NDHWC")}


def dtypes_text(dtypes: frozenset[DataType]) -> str:
    return ", ".join(sorted(dtype.name for dtype in dtypes - {_OMITTED})) or "no dtype"


class Candidate:
    """The entry that an engine holds for an op type."""

    def __init__(self, engine: str, place: CatalogueFile, entry: Entry, packs_cpu_kernels: bool) -> None:
        self.place, self.entry = place, entry
        self.kernel = Kernel(place.lib, engine, place.vendor, entry.shape_type)
        packed = entry.user_defined or (packs_cpu_kernels and entry.kernel_so in _PACKED_IN_MODEL)
        # A TF kernel's workspace is its serialised node, which only GE can make.
        self.workspace = (entry.workspace,) if packed else () if place.lib == TF else (0,)
        # One table serves both directions, and the key that sorts last wins a name.
        ports = sorted(entry.inputs + entry.outputs, key=lambda port: port.key)
        self._by_name = {port.name: port.dtypes for port in ports if port.name is not None}
        self._inputs, self._outputs = _names_by_position(entry.inputs), _names_by_position(entry.outputs)
        self._input_dtypes, self._output_dtypes = (
            {index: self._by_name[name] for index, name in side.items() if name is not None}
            for side in (self._inputs, self._outputs)
        )

    @property
    def refuses_all(self) -> bool:
        first = self._input_dtypes.get(0)
        return first is not None and first <= {_OMITTED}

    def refusal(self, op: OpDesc, named: bool = True) -> str | None:
        """Say why the entry does not take the op, or return None. Unless `named`, tensors' names are not ports."""
        if op.type == "TransData":
            return self._trans_data(op)
        if op.type == "StridedSliceGrad" and self.kernel.lib == TF and len({t.dtype for t in op.inputs[1:4]}) > 1:
            return "inputs 1, 2 and 3 must share a dtype"
        index = 0
        for tensor in op.inputs:
            if tensor.dtype is _OMITTED:
                continue  # GE's quirk: each later input takes the name of an earlier one
            name = named and op.inputs[index].name
            taken = self._by_name.get(name) if name else self._input_dtypes.get(index)
            if taken is not None and tensor.dtype not in taken:
                return _wrong_dtype(f"input {index} ({name or self._inputs[index]})", tensor.dtype, taken)
            index += 1
        for index, tensor in enumerate(op.outputs or ()):
            name = named and tensor.name
            taken = self._by_name.get(name) if name else self._output_dtypes.get(index)
            if taken is not None and tensor.dtype not in taken:
                return _wrong_dtype(f"output {index} ({name or self._outputs[index]})", tensor.dtype, taken)
        return None

    def _trans_data(self, op: OpDesc) -> str | None:
        if not op.inputs or not op.outputs:
            return "it needs an input and an output"
        source, target, groups = op.inputs[0].format, op.outputs[0].format, op.attrs.get("groups", 1)
        if (type(groups) is not int or groups <= 1) and source != "FRACTAL_Z_C04" and target != "HWCN":
            return "it takes only groups above 1, a FRACTAL_Z_C04 input or an HWCN output"
        if not (
            source in _PLAIN_LAYOUTS.get(target or "", ())
            or target in _PLAIN_LAYOUTS.get(source or "", ())
            or (source, target) == ("FRACTAL_Z_C04", "HWCN")
            or (self.kernel.lib == HOST and source == "ND" and target in ("FRACTAL_NZ_C0_16", "FRACTAL_NZ_C0_32"))
        ):
            return f"it does not convert {source} to {target}"
        for side, tensor, ports in (
            ("input", op.inputs[0], self.entry.inputs),
            ("output", op.outputs[0], self.entry.outputs),
        ):
            if ports and tensor.dtype not in ports[0].dtypes:
                return _wrong_dtype(f"{side} 0", tensor.dtype, ports[0].dtypes)
        return None


def _wrong_dtype(port: str, dtype: DataType, taken: frozenset[DataType]) -> str:
    return f"{port} is {dtype}, but it takes {dtypes_text(taken)}"


def _names_by_position(ports: Sequence[Port]) -> dict[int, str | None]:
    """From a dynamic port on, a position does not tell the port. A catalogue may leave ports out."""
    fixed = list(takewhile(lambda port: not port.key.startswith("dynamic_"), ports))
    numbers = [port.key.rpartition("put")[2] for port in fixed]
    if all(number.isdecimal() and len(number) < 10 for number in numbers):
        return {int(number): port.name for number, port in zip(numbers, fixed, strict=True)}
    return {index: port.name for index, port in enumerate(fixed)}
