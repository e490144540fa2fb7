"""OPP trees for the tests."""

import gzip
import json

from tests.support import SAMPLES

BUILT_IN = {
    "aicpu": "aicpu/aicpu_kernel/config/aicpu_kernel.json",
    "host_cpu": "aicpu/aicpu_kernel/config/host_cpu_kernel.json",
    "tf": "aicpu/tf_kernel/config/tf_kernel.json",
}
IN_VENDOR = "op_impl/cpu/config/cust_aicpu_kernel.json"


def entry(shape_type=1, info=None, **ports):
    """A port is "name:DT_A,DT_B"."""
    fields = {
        "computeCost": "100",
        "flagAsync": "False",
        "flagPartial": "False",
        "subTypeOfInferShape": str(shape_type),
    }
    named = {key: dict(zip(("name", "type"), port.split(":"), strict=False)) for key, port in ports.items()}
    return {"opInfo": fields | (info or {}), **named}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def make_tree(root, priority=None, vendors=None, stem="built-in/op_impl", **built_in):
    for lib, ops in ({"aicpu": {}} | built_in).items():
        write(root / stem / BUILT_IN[lib], ops)
    for name, ops in (vendors or {}).items():
        write(root / "vendors" / name / IN_VENDOR, ops)
    if priority is not None:
        write(root / "vendors/config.ini", f"load_priority={priority}\n")
    return root


def real_tree(root):
    folder = SAMPLES / "kernels/cann81"
    write(root / "init.conf", (folder / "init.conf").read_bytes())
    zipped = {lib: gzip.decompress((folder / f"{lib}_kernel.json.gz").read_bytes()) for lib in ("aicpu", "tf")}
    return make_tree(root, host_cpu=(folder / "host_cpu_kernel.json").read_bytes(), **zipped)
