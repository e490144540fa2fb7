"""`--insert_op_conf`: which input each block of the config is for, and whether ATC takes it."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from aicpu_engine.compiler.forms import FIRST_PARAMETERS, Form, Image, Pixels, padded_form
from aicpu_engine.compiler.options.aipp_config import PADDINGS, SIZES, Block, read_blocks
from aicpu_engine.compiler.options.aipp_limits import At, check_static, pixels_of
from aicpu_engine.compiler.options.faults import BAD_VALUE, Faults
from aicpu_engine.descriptors import UNKNOWN_RANK
from aicpu_engine.errors import AicpuError
from aicpu_engine.ir.model import Tensor
from aicpu_engine.ops.layouts import Layout
from aicpu_engine.results import Aipp
from aicpu_engine.text import counted, quoted

_BAD_CONFIG = "E10052"


class AippInput(NamedTuple):
    tensor: Tensor
    format: str
    channels_last: bool
    name: str | None = None  # what `related_input_name` calls it, where ATC takes that field


def aipp_forms(
    config: bytes, inputs: Sequence[AippInput], halves: Collection[Tensor], has_image_gears: bool, faults: Faults
) -> dict[Tensor, Form]:
    """`halves` are the inputs of `--input_fp16_nodes`. Returns nothing if ATC refuses any block."""
    errors = faults.errors
    try:
        blocks = read_blocks(config)
    except AicpuError as error:
        remedy = "Correct that line. Fields and words are case-sensitive, and only a float field takes a fraction."
        faults.at(f"{faults.place}, {error.source}").error("E13005", error.reason, remedy)
        return {}
    if not blocks:
        faults.error(None, "the config has no aipp_op", "Write one, or leave the option out.")
    forms: dict[Tensor, Form] = {}
    taken: set[int] = set()
    names = [given.name for given in inputs]
    are_all_named = all("related_input_name" in block.settings for block in blocks)
    for block in blocks:
        at, before = partial(_at, faults, block), faults.errors
        _check_fields(block, has_image_gears, at)
        name = block.settings.get("related_input_name")
        rank = names.index(name) if name and name in names else block.number("related_input_rank")
        if name is not None and any(names) and name not in names:
            cause = f"no input has the top {quoted(name)}"
            at("related_input_name").error(_BAD_CONFIG, cause, f"Give one of {quoted(names)}.")
        elif name is not None and any(names) and not are_all_named:
            cause = "only some aipp_op have a related_input_name"
            at("related_input_name").error(_BAD_CONFIG, cause, "Give each one a name, or each one a rank.")
        elif name is not None and not any(names):
            cause = "related_input_name works only for a Caffe model"
            at("related_input_name").error(_BAD_CONFIG, cause, "Give related_input_rank, which counts from 0.")
        elif rank >= len(inputs):
            cause = f"related_input_rank is {rank}, but the model has {counted(len(inputs), 'input')}"
            at("related_input_rank").error(_BAD_CONFIG, cause, "Count the inputs from 0.")
        elif rank in taken:
            cause = f"input {rank} has an aipp_op already"
            at("related_input_rank").error(_BAD_CONFIG, cause, "Give each aipp_op its own related_input_rank.")
        else:
            taken.add(rank)
            if (tensor := inputs[rank].tensor) in halves:
                cause = f"{quoted(tensor.producer.name)} is also in --input_fp16_nodes"
                at("aipp_op").error("E10034", cause, "Take it out of --input_fp16_nodes, as AIPP sets its type.")
            elif faults.errors == before:
                is_first = not any(form.image and form.image.parameters_name for form in forms.values())
                forms[tensor] = _form(block, inputs[rank], is_first, at)
    return forms if faults.errors == errors else {}


def _at(faults: Faults, block: Block, field: str) -> Faults:
    return faults.at(f"{faults.place}, line {block.line_of(field)}")


def _check_fields(block: Block, has_image_gears: bool, at: At) -> None:
    mode = block.settings.get("aipp_mode")
    if mode not in ("static", "dynamic"):
        at("aipp_mode").error(_BAD_CONFIG, "this aipp_op has no aipp_mode", "Give aipp_mode: static, or dynamic.")
    elif mode == "static" and not isinstance(block.settings.get("input_format"), str):
        remedy = "Give one, as in input_format: RGB888_U8."
        at("input_format").error(_BAD_CONFIG, "static AIPP needs an input_format", remedy)
    elif mode == "dynamic" and not block.number("max_src_image_size"):
        remedy = "Give the bytes of the largest batch of images."
        at("max_src_image_size").error(_BAD_CONFIG, "dynamic AIPP needs max_src_image_size", remedy)
    for name in SIZES + PADDINGS if mode == "static" else ():
        if block.number(name) < 0:
            at(name).error(_BAD_CONFIG, f"{name} is negative", "Give 0 or more.")
    for name in block.repeated:
        at(name).error(_BAD_CONFIG, f"{name} is set twice", "Keep one.")
    fixing = ["crop", "padding", *(("src_image_size_w", "src_image_size_h") if mode == "static" else ())]
    if has_image_gears and (found := list(filter(block.number, fixing))):
        cause = f"--dynamic_image_size does not go with {', '.join(found)}"
        at(found[0]).error(_BAD_CONFIG, cause, "Remove that from the config: each gear gives the image's size.")


def _form(block: Block, given: AippInput, is_first: bool, at: At) -> Form:
    settings, shape, name = dict(block.settings), given.tensor.desc.shape, given.tensor.producer.name
    mode, faults = settings.pop("aipp_mode"), at("aipp_op")
    is_dynamic = mode == "dynamic"
    parameters = (FIRST_PARAMETERS if is_first else f"{FIRST_PARAMETERS}_{name}_0_aipp") if is_dynamic else ""
    pixels = Pixels(-1) if is_dynamic else pixels_of(block)
    image = Image(Aipp(mode, settings, None, parameters or None), pixels, given.channels_last, parameters)
    if given.format not in ("NCHW", "NHWC"):
        cause, remedy = f"AIPP needs an input in NCHW or NHWC, not {given.format}", "Change --input_format."
        if is_dynamic:
            faults.error("E13014", cause, remedy)
        else:
            faults.unsure(None, f"by ATC's manual, {cause}", remedy)
    if UNKNOWN_RANK not in shape and len(shape) not in ((3, 4) if is_dynamic else (4,)):
        cause = f"{quoted(name)} has {counted(len(shape), 'dim')}, and {mode} AIPP needs {'3 or ' * is_dynamic}4"
        faults.error(BAD_VALUE if is_dynamic else None, cause, "Give the related_input_rank of an image.")
    elif min(shape) < 0:
        cause = f"the shape of {quoted(name)} varies, which ATC's manual does not allow with AIPP"
        faults.unsure(None, cause, "Give it fixed dims in --input_shape, or gears.")
    if not is_dynamic:
        check_static(block, image, shape if len(shape) == 4 else (), at)
    form = padded_form(4, given.channels_last)._replace(format="NHWC", image=image)
    if len(shape) == 3 and not given.channels_last:
        return form._replace(layout=Layout(form.layout.name, channel_axis=0))
    return form
