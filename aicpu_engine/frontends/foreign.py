"""Naming a file that we do not read, and saying what to do with it.

These signatures are tried only once reading has failed, so they cost a valid file nothing and cannot misname it.
"""

import re

from aicpu_engine.errors import AicpuError, ErrorCode, KeyPath
from aicpu_engine.frontends.json_text import NO_COMMENTS, place
from aicpu_engine.text import decode_text

SAMPLE_BYTES = 2**16  # taken from each end of the file

_UNPACK = "unpack it, and give the files in it"
_GIVE_MODEL = "give the model, or a graph dump (DUMP_GE_GRAPH=2)"
_FROM_PYTORCH = "save the model as a .pt2 with torch.export.save, or export it to ONNX, and give that file"
_FROM_WEIGHTS = "load the model in its framework, export it to ONNX, and give the .onnx"
_FROM_KERAS = "export the model to ONNX, or freeze it into a TensorFlow GraphDef (.pb)"
_DOWNLOAD = "if it was saved in place of a download, fetch the file again by its raw link"
_ZIP = rb"PK(\x03\x04|\x05\x06|\x07\x08)"
_FORM = rb"(?i)--[^\r\n]+\r?\n(content-[^\n]+\n)*?content-disposition: *form-data"
_TORCH_PICKLE = rb"\x80[\x02-\x05](\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"  # its magic number

# Each row holds a pattern, what the file then is, and the advice. The first match counts.
_BINARY_STARTS = (
    (_FORM, "a multipart form, as from curl -F", "send the file alone as the body, with curl --data-binary @FILE"),
    (rb".{257}ustar(\x0000|  \x00)", "a tar archive", _UNPACK),
    (_ZIP, "a ZIP archive", f"{_UNPACK}. If it is an .om2 model, build an .om with atc --mode=0"),
    (rb"\xfd7zXZ\x00", "an xz archive", _UNPACK),
    (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", "a bzip2 (.bz2) archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a zstd archive", _UNPACK),
    (rb"\x04\x22\x4d\x18", "an LZ4 archive", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"\x1f\x8b\x08", "a file that was gzipped twice", "unpack it once"),
    (_TORCH_PICKLE, "a PyTorch file (.pt)", _FROM_PYTORCH),
    (rb"\x80([\x02\x03][]}(c)X]|[\x04\x05]\x95)", "a Python pickle, as PyTorch and Paddle save weights", _FROM_WEIGHTS),
    (rb'.{4}\x00{4}\{\s*["}]', "a safetensors file of weights", _FROM_WEIGHTS),
    (rb"GGUF.\x00\x00", "a GGUF file of weights", "export the model that it was made from to ONNX, and give the .onnx"),
    (rb"\x89HDF\r\n\x1a\n", "an HDF5 file, as Keras saves a model", _FROM_KERAS),
    (rb".{4}TFL3", "a TFLite model", "convert it to ONNX, as with tf2onnx, or give the frozen TensorFlow graph"),
    (rb"\x93NUMPY", "a NumPy array", _GIVE_MODEL),
    (rb"\x7fELF", "a program or a shared library (ELF)", _GIVE_MODEL),
    (rb"%PDF-", "a PDF document", _GIVE_MODEL),
    (rb"\x89PNG\r\n", "a PNG picture", _GIVE_MODEL),
    (rb"\xff\xd8\xff", "a JPEG picture", _GIVE_MODEL),
    (rb"GIF8[79]a", "a GIF picture", _GIVE_MODEL),
    (rb"RIFF.{4}WEBP", "a WebP picture", _GIVE_MODEL),
    (rb"BM.{4}\x00{4}", "a BMP picture", _GIVE_MODEL),
    (rb"II\*\x00|MM\x00\*", "a TIFF picture", _GIVE_MODEL),
)
_MARKUP_PROLOGUE = r"(?:<[?!][^>]*>\s*)*"
_SOLVER = r"(?s)(?=.*\b(?:train_)?net(?:_param)? *[:{])(?=.*\b(?:base_lr|max_iter|lr_policy) *:)"
_TEXT_STARTS = (
    (rf"(?i){_MARKUP_PROLOGUE}<(!doctype html|html|head|body)\b", "an HTML page", _DOWNLOAD),
    (rf"{_MARKUP_PROLOGUE}<svg\b", "an SVG picture", _GIVE_MODEL),
    (_SOLVER, "a Caffe solver of training settings", "give the net that it names, or the deploy .prototxt"),
    ("```", "a Markdown code block", "remove the lines with ``` around the text"),
    (r"<\?xml\b", "an XML document", _DOWNLOAD),
)
PROGRAM_MEMBER = (  # only a .pt2, which we do read, has one of these
    rb"(.*/)?(archive_format|serialized_exported_program\.json|models/model\.json|data/aotinductor/.*"
    rb"|data/(weights|constants)/(weight_\d+|tensor_\d+|model\.pt|model_(weights|constants)_config\.json))"
)
_ZIP_MEMBERS = (
    (rb"[^/]+/(data\.pkl|constants\.pkl|\.data/serialization_id)", "a PyTorch file (.pt)", _FROM_PYTORCH),
    (rb"model\.weights\.h5", "a Keras model", _FROM_KERAS),
)
# The header of a ZIP's first member, or an entry of its index. Each holds the length of the name that follows.
_ZIP_HEADER = rb"\APK\x03\x04.{22}(..)..|PK\x01\x02.{24}(..).{16}"
_LFS_POINTER = r"version https://\S+/spec/v1\s+(\S+ \S+\s+)*oid sha256:"
_COMMENTS = r"(?:(?:(?://|#)[^\r\n]*[\r\n]|/\*(?:[^*]|\*(?!/))*\*/)\s*)+"
_COMMENTED_JSON = _COMMENTS + r'(?:\{\s*["}/#]|\[\s*[]{/#])'


class ForeignFileError(AicpuError):
    """The file is of a kind that holds nothing we can read, so in a folder it is no fault."""

    def _at(self, path: KeyPath, source: str) -> "ForeignFileError":
        return ForeignFileError(self.code, self.reason, path, source)


def foreign_error(head: bytes, tail: bytes = b"") -> AicpuError | None:
    """Return the error for a file that starts and ends with these bytes, or None if they tell nothing."""
    if is_exported_program(head, tail):
        return None
    text = decode_text(head, errors="replace")
    start = text.lstrip()
    if re.match(_LFS_POINTER, start):
        reason = "this is a Git LFS pointer, not the file that it stands for; fetch that with git lfs pull"
        return AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    if re.match(_COMMENTED_JSON, start):
        return AicpuError(ErrorCode.SYNTAX_ERROR, NO_COMMENTS, source=place(text, len(text) - len(start)))
    members = _zip_members(head) + _zip_members(tail) if re.match(_ZIP, head) else []
    matches = [
        *(row for pattern, *row in _ZIP_MEMBERS if any(re.fullmatch(pattern, name) for name in members)),
        *(row for pattern, *row in _BINARY_STARTS if re.match(pattern, head, re.DOTALL)),
        *(row for pattern, *row in _TEXT_STARTS if re.match(pattern, start)),
    ]
    if not matches:
        return None
    kind, advice = matches[0]
    return ForeignFileError(ErrorCode.UNSUPPORTED_FILE, f"this is {kind}, which is not read; {advice}")


def is_exported_program(head: bytes, tail: bytes) -> bool:
    members = _zip_members(head) + _zip_members(tail) if re.match(_ZIP, head) else []
    return any(re.fullmatch(PROGRAM_MEMBER, name) for name in members)


def is_plan(value: object) -> bool:
    return isinstance(value, dict) and "tensors" in value and ("footprint" in value or "lower_bound" in value)


def refuse_saved_answer(value: object) -> None:
    """Raise AicpuError for JSON that we wrote. A plan has "ops" and a summary has "outputs", as descriptors do."""
    if is_plan(value):
        reason = "this is a saved memory plan, not a model; give the model, or compare plans with `aicpu-engine diff`"
        raise ForeignFileError(ErrorCode.UNSUPPORTED_FILE, reason)
    if isinstance(value, dict) and "op_types" in value and "footprint" in value:
        reason = "this is a saved answer of `info`, not a model; give the model. `diff` also takes `memory --json`"
        raise ForeignFileError(ErrorCode.UNSUPPORTED_FILE, reason)


def _zip_members(sample: bytes) -> list[bytes]:
    """`zipfile` would load an index of any size, and refuses a download that was cut short."""
    headers = re.finditer(_ZIP_HEADER, sample, re.DOTALL)
    return [sample[found.end() : found.end() + int.from_bytes(found[1] or found[2], "little")] for found in headers]
