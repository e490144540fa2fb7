"""Every flag of ATC's, with the values that it takes."""

from typing import Literal, NamedTuple

from aicpu_engine.chips.precision import PRECISIONS


class Flag(NamedTuple):
    """A flag with no field set takes any value, and changes nothing that we report."""

    choices: tuple[str, ...] = ()
    code: str | None = None  # ATC's, for a bad value
    path: Literal["", "read", "written"] = ""
    takes_value: bool = True
    is_passed_on: bool = False  # our keyword of the same name takes its value
    moves_memory: bool = False  # by an amount that we cannot tell, unless its value is 0 or false
    is_retired: bool = False


def _one_of(words: str, code: str | None = "E10001") -> Flag:
    return Flag(tuple(words.split()), code)


def _moving(flag: Flag) -> Flag:
    return flag._replace(moves_memory=True)


_BIT, _BOOLEAN = _one_of("0 1", "E10006"), _one_of("true false", "E10005")
_READ, _WRITTEN = Flag(code="E10001", path="read"), Flag(code="E10001", path="written")
GEAR_FLAGS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")

_ROWS = (
    ("model weight om singleop raw_ge_options op_precision_mode op_name_map cal_conf", _READ),
    ("output json check_report", _WRITTEN),
    ("mode", _one_of("0 1 3 5 6 7 30")),
    ("framework", Flag(code="E10007")),
    ("soc_version input_hint_shape optypelist_for_implmode", Flag()),
    ("input_shape", Flag(code="E10002")),
    ("input_shape_range", Flag(code="E10048")),
    ("dynamic_batch_size dynamic_dims", Flag(code="E10003")),
    ("dynamic_image_size", Flag(code="E10020")),
    ("precision_mode", Flag(tuple(PRECISIONS), "E10001", is_passed_on=True)),
    ("insert_op_conf", _READ._replace(is_passed_on=True)),
    ("input_format output_type precision_mode_v2", Flag(code="E10001", is_passed_on=True)),
    ("input_fp16_nodes out_nodes", Flag(code="E10016", is_passed_on=True)),
    ("is_input_adjust_hw_layout is_output_adjust_hw_layout", Flag(code="E10005", is_passed_on=True)),
    ("disable_reuse_memory", Flag(code="E10006", is_passed_on=True)),
    ("keep_dtype customize_dtypes modify_mixlist fusion_switch_file", _moving(_READ)),
    ("compress_weight_conf compression_optimize_conf", _moving(_READ)),
    ("external_weight", _moving(_one_of("0 1 2", "E10006"))),
    ("enable_small_channel", _moving(_one_of("0 1", None))),
    ("enable_compress_weight enable_single_stream", _moving(_BOOLEAN)),
    ("sparsity atomic_clean_policy quant_dumpable ac_parallel_enable", _moving(_BIT)),
    ("tiling_schedule_optimize status_check", _moving(_BIT)),
    ("buffer_optimize", _moving(_one_of("l1_optimize l2_optimize off_optimize"))),
    ("oo_level", _moving(_one_of("O1 O3", None))),
    ("optimization_switch oo_constant_folding oo_dead_code_elimination topo_sorting_mode", _moving(Flag())),
    ("multi_stream_parallel_mode enable_scope_fusion_passes static_model_ops_lower_limit", _moving(Flag())),
    ("h2d_overlapped_with_compute", _moving(Flag())),
    ("op_select_implmode", _one_of("high_precision high_performance high_precision_for_all high_performance_for_all")),
    ("log", _one_of("debug info warning error null", "E10010")),
    ("core_type", _one_of("AiCore VectorCore")),
    ("op_debug_level", _one_of("0 1 2 3 4")),
    ("op_compiler_cache_mode", _one_of("enable disable force")),
    ("jit_compile", _one_of("0 1 2")),
    ("virtual_type", _one_of("0 1")),
    ("deterministic_level", _one_of("0 1 2 3")),
    ("shape_generalized_build_mode", _one_of("shape_precise shape_generalized")),
    ("host_env_os", _one_of("linux minios")),
    ("host_env_cpu", _one_of("x86_64 aarch64 arm64 arm")),
    ("display_model_info dump_mode deterministic is_weight_clip", _BIT),
    ("save_original_model allow_hf32 enable_attr_compression", _BOOLEAN),
    ("aicore_num device_id target debug_dir op_debug_config op_compiler_cache_dir mdl_bank_path", Flag()),
    ("op_bank_path cluster_config hccl_sub_comm_config build_config", Flag()),
    ("help h raw_ge_options_ignore_unsupported", Flag(takes_value=False)),
    ("auto_tune_mode", Flag(code="E10001", is_retired=True)),
    ("head_stream performance_mode quant_optimize encrypt_mode encrypt_key", Flag(is_retired=True)),
    ("certificate hardware_key private_key", Flag(is_retired=True)),
)
FLAGS = {name: flag for names, flag in _ROWS for name in names.split()}
# Their defaults are on, so 0 or false is the value that changes something.
ON_BY_DEFAULT = ("oo_constant_folding", "oo_dead_code_elimination", "topo_sorting_mode")


def flags_meant_by(spelling: str) -> list[str]:
    """ATC takes hyphens for underscores, and the start of a name. The releases that had the retired flags did not."""
    name = spelling.replace("-", "_")
    if name in FLAGS:
        return [name]
    return [known for known, flag in FLAGS.items() if name and known.startswith(name) and not flag.is_retired]
