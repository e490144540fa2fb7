"""A file that we do not read is named by its content, with what to do."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import re
import struct
import tarfile
import zipfile

import httpx
import pytest

from aicpu_engine import AicpuError, plan_memory, size_file
from tests import ge_files as ge
from tests.support import EXAMPLES, encode, op, run

DUMP = (EXAMPLES / "ge_proto_Build.txt").read_bytes()
LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1234\n"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(20)
TORCH_MAGIC = 0x1950A86A20F9469CFC6C


def tarred(mode="w", name="ge_proto_1.txt"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        archive.add(EXAMPLES / "ge_proto_Build.txt", name)
    return buffer.getvalue()


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, bytes(70_000))
    return buffer.getvalue()


FILES = {
    "lfs": (LFS.encode(), "Git LFS pointer.*git lfs pull"),
    "lfs-from-windows": (LFS.replace("\n", "\r\n").encode("utf-16"), "Git LFS pointer"),
    "png": (PNG, "PNG picture"),
    "jpeg": (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "JPEG picture"),
    "tar": (tarred(), "tar archive.*unpack it"),
    "tar-that-starts-like-json": (tarred(name="[old] dump.txt"), "tar archive"),
    "tar.gz": (tarred("w:gz"), "tar archive.*unpack it"),
    "xz": (lzma.compress(DUMP), "xz archive.*unpack it"),
    "bz2": (bz2.compress(DUMP), "bzip2.*unpack it"),
    "zstd": (b"\x28\xb5\x2f\xfd\x20\0\1\0\0", "zstd archive.*unpack it"),
    "7z": (b"7z\xbc\xaf\x27\x1c\0\4" + bytes(24), "7z archive.*unpack it"),
    "gzip-twice": (gzip.compress(gzip.compress(DUMP)), "gzipped twice"),
    "zip": (zipped("dumps/ge_proto_1.txt"), "ZIP archive.*unpack it"),
    "pt": (zipped("m/data.pkl", "m/data/0", "m/version"), "PyTorch.*to ONNX"),
    "pt-cut-short": (zipped("m/data.pkl", "m/data/0")[:1000], "PyTorch.*to ONNX"),
    "torchscript": (zipped("m/data/0", "m/code/m.py", "m/constants.pkl"), "PyTorch.*to ONNX"),
    "old-pt": (pickle.dumps(TORCH_MAGIC, 2) + pickle.dumps(1001, 2), "PyTorch file.*to ONNX"),
    "pickle": (pickle.dumps({"w": [1.0]}), "Python pickle"),
    "safetensors": (struct.pack("<Q", 0x7B) + b'{"w":{"dtype":"F32"}}'.ljust(0x7B), "safetensors.*to ONNX"),
    "gguf": (b"GGUF\3\0\0\0" + bytes(16), "GGUF"),
    "hdf5": (b"\x89HDF\r\n\x1a\n" + bytes(16), "HDF5"),
    "tflite": (b"\x1c\0\0\0TFL3" + bytes(16), "TFLite"),
    "pdf": (b"%PDF-1.7\n", "PDF"),
    "html": (b"\n\n<!DOCTYPE html>\n<html lang=en>", "HTML page.*in place of a download"),
    "markdown": (b"```json\n" + encode(op()) + b"\n```", "Markdown.*remove the lines"),
    "form": (httpx.Request("POST", "/", files={"file": DUMP}).read(), "curl -F.*--data-binary"),
    "slashes": (b"// mine\n" + encode(op()), "line 1, column 1: .*comment"),
    "hash": (b"\n# a\r\n# b\r\n" + encode([op()]), "line 2, column 1: .*comment"),
    "long-block": (b"/* " + b"licence * " * 900 + b"*/ " + encode(op()), "line 1, column 1: .*comment"),
    "inner-comment": (b'{\n  // mine\n  "type": "Abs"}', "line 2, column 3: .*comment"),
    "full-width-comma": ('{"type": "Abs"\uff0c"outputs": []}'.encode(), 'column 15: .*full-width "\uff0c"'),
}


@pytest.mark.parametrize("read", [size_file, plan_memory])
@pytest.mark.parametrize("kind", FILES)
def test_the_library_names_it(kind, read):
    data, words = FILES[kind]
    with pytest.raises(AicpuError, match=words) as caught:
        read(data)
    assert caught.value.code == ("SYNTAX_ERROR" if "column" in words else "UNSUPPORTED_FILE")


@pytest.mark.parametrize("route", ["/v1/size/file", "/v1/memory"])
def test_the_service_names_it(service, route):
    for answer, words in (
        (service.post(route, files={"file": ge.om(ge.DYNAMIC)}), "curl -F"),
        (service.post(route, content=FILES["pt"][0]), "PyTorch"),
    ):
        assert (answer.status_code, answer.json()["code"]) == (422, "UNSUPPORTED_FILE")
        assert words in answer.json()["detail"]


@pytest.mark.parametrize("route", ["/v1/size", "/v1/size/batch"])
def test_a_json_route_names_it_or_points_to_the_file_route(service, route):
    models = (ge.om(ge.DYNAMIC), ge.air(ge.DYNAMIC), DUMP, gzip.compress(DUMP))
    for data, words in (*((data, "not JSON; send it to /v1/size/file") for data in models), *FILES.values()):
        answer = service.post(route, content=data)
        assert answer.status_code == 422
        assert re.search(words, answer.json()["detail"])


def test_a_large_tar_gz_is_not_answered_with_a_higher_limit():
    with pytest.raises(AicpuError, match="tar archive"):
        size_file(tarred("w:gz"), max_unzipped=1000)


def test_a_valid_file_that_holds_a_signature_is_read():
    data = ge.air(ge.model(ge.node("x" * 300 + "ustar", "Abs", [], [ge.tensor("FLOAT", [2])])))
    data = data[:257] + b"ustar\x0000" + data[265:]
    assert size_file(data).summary.total_size == 8


@pytest.mark.parametrize("text", [b"# settings\n[section]\n", b"BMW\n", b"#" * 60_000, b"/* " * 20_000])
def test_other_text_gets_no_name(text):
    with pytest.raises(AicpuError) as caught:
        size_file(text)
    assert caught.value.code == "UNKNOWN_FORMAT"


def test_a_disk_that_fails_within_a_file():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if not 0 <= size <= 4096:
                raise OSError(5, "Input/output error")
            return super().read(size)

    with pytest.raises(AicpuError, match="cannot be read: Input/output error"):
        size_file(Failing(encode(op())))


def test_a_folder_s_other_files_cost_nothing(tmp_path):
    for name, data in {"a.png": PNG, "b.zip": FILES["zip"][0], "z.json": encode(op())}.items():
        (tmp_path / name).write_bytes(data)
    done = run("size", tmp_path)
    assert done.returncode == 0
    assert "b.zip: skipped, as this is a ZIP archive" in done.stderr
    (tmp_path / "c.pb").write_text(LFS)
    (tmp_path / "d.om").symlink_to("d.om")
    (tmp_path / "e.om").symlink_to("/proc/self/status")  # it can be opened, but has no end to seek
    done = run("size", tmp_path, "--json")
    assert (done.returncode, json.loads(done.stdout)["summary"]["total_size"]) == (2, 24)
    assert "c.pb: this is a Git LFS pointer" in done.stderr
    assert done.stderr.count("error:") == 3
