"""The wheel works away from the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile

from tests.support import EXAMPLES, ROOT, serving


def test_wheel(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests"))
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(target)
    files = [path for folder in ("aicpu_engine", "api") for path in (source / folder).rglob("*") if path.is_file()]
    names = {path.relative_to(source).as_posix() for path in files}
    assert shipped == {f"aicpu_engine/{name}" if name.startswith("api/") else name for name in names}
    assert "aicpu_engine/py.typed" in shipped

    command = [sys.executable, "-m", "aicpu_engine"]  # run in the unpacked wheel, which so comes first on the path
    report = json.loads(subprocess.check_output([*command, "size", "--json", EXAMPLES / "where.json"], cwd=target))
    with serving(cwd=target) as service:
        answer = service.post("/v1/size", content=(EXAMPLES / "where.json").read_bytes()).json()
    assert answer == report["results"][0]
    assert answer["output_memsize_vector"] == [131072]
