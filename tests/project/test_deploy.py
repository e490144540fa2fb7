"""deploy/: the manifest fits the schema, and the commands in it and in the Dockerfile run, outside a container."""

import contextlib
import copy
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

from tests.support import ROOT, encode, free_port, op, wait_for

DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text("utf-8")
POD = yaml.safe_load((ROOT / "deploy" / "pod.yaml").read_text("utf-8"))
(SIDECAR,) = POD["spec"]["initContainers"]
(COMPILER,) = POD["spec"]["containers"]
PROBES = [SIDECAR[f"{kind}Probe"] for kind in ("startup", "readiness", "liveness")]


def instruction(name):
    return re.findall(rf"(?m)^{name} (.*)", DOCKERFILE)[-1]


def variables(container):
    return {entry["name"]: entry["value"] for entry in container["env"]}


def environment(port, given):
    """Return a container's environment, with a free port in place of the image's."""
    given = {"AICPU_ENGINE_PORT": instruction("EXPOSE")} | given
    moved = {name: value.replace(instruction("EXPOSE"), str(port)) for name, value in given.items()}
    assert moved["AICPU_ENGINE_PORT"] == str(port)
    assert moved.get("AICPU_ENGINE_HOST", "127.0.0.1") == "127.0.0.1"
    return {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | moved


def passes(probe, env):
    done = subprocess.run(probe["exec"]["command"], env=env, capture_output=True, timeout=probe["timeoutSeconds"])
    return done.returncode == 0


@contextlib.contextmanager
def started(args, env, folder):
    """Run the entry point as the kubelet would: wait for the startup probe, and end with SIGTERM."""
    with subprocess.Popen([*json.loads(instruction("ENTRYPOINT")), *args], env=env, cwd=folder) as process:
        try:
            wait_for(lambda: process.poll() is not None or passes(SIDECAR["startupProbe"], env))
            assert process.poll() is None
            with httpx.Client(base_url=f"http://127.0.0.1:{env['AICPU_ENGINE_PORT']}", trust_env=False) as client:
                client.timeout = 60
                yield client
        finally:
            process.terminate()
            process.wait(POD["spec"]["terminationGracePeriodSeconds"])
    assert process.returncode == 0


@pytest.mark.parametrize("version", ["1.29", "1.33"])
def test_manifest_fits_the_schema(version):
    assert kubernetes_validate.validate(POD, version, strict=True) == version
    misspelt = copy.deepcopy(POD)
    misspelt["spec"]["initContainers"][0]["livenesProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, version, strict=True)


def test_pod_is_a_confined_native_sidecar():
    spec = POD["spec"]
    assert SIDECAR["restartPolicy"] == "Always"
    assert "command" not in SIDECAR
    assert instruction("USER") == "{runAsUser}:{runAsGroup}".format(**spec["securityContext"])
    assert spec["securityContext"]["runAsUser"] > 0
    assert spec["terminationGracePeriodSeconds"] > int(variables(SIDECAR)["AICPU_ENGINE_SHUTDOWN_TIMEOUT"])
    for container in (SIDECAR, COMPILER):
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        assert container["securityContext"]["readOnlyRootFilesystem"]
    scratch = {volume["name"] for volume in spec["volumes"] if "emptyDir" in volume}
    assert [mount["mountPath"] for mount in SIDECAR["volumeMounts"] if mount["name"] in scratch] == ["/tmp"]


def test_files_that_the_image_copies_build_the_package(tmp_path):
    allowed = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text("utf-8"))
    for line in re.findall(r"(?m)^COPY (?!--from)(.*)", DOCKERFILE):
        *sources, target = line.split()
        assert set(sources) <= set(allowed)
        subprocess.run(["cp", "-R", *sources, tmp_path / target], cwd=ROOT, check=True)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert SIDECAR["image"] == f"aicpu-engine:{wheel.name.split('-')[1]}"


def test_image_command_serves_and_the_probes_need_no_token(tmp_path):
    env = environment(free_port(), {}) | {"AICPU_ENGINE_TOKEN": "s3cret"}
    with started(json.loads(instruction("CMD")), env, tmp_path) as client:
        assert all(passes(probe, env) for probe in PROBES)
        assert client.post("/v1/size", json=op()).status_code == 401
        answer = client.post("/v1/size", json=op(), headers={"Authorization": "Bearer s3cret"})
        assert answer.json()["output_memsize_vector"] == [24]


def test_pod_from_start_to_stop(tmp_path):
    port = free_port()
    env = environment(port, variables(SIDECAR)) | {"TMPDIR": str(tmp_path)}
    with started(SIDECAR["args"], env, tmp_path) as client:
        assert all(passes(probe, env) for probe in PROBES)
        printed = subprocess.check_output(COMPILER["command"], env=environment(port, variables(COMPILER)), timeout=60)
        assert json.loads(printed)["output_memsize_vector"] == [24]
        upload = (encode(op()) + b"\n") * 20_000
        assert len(upload) > 2**20
        assert client.post("/v1/size/file", content=upload).json()["summary"]["sized"] == 20_000
        assert "aicpu_engine_ops_sized_total 20001.0" in client.get("/metrics").text
    assert not any(passes(probe, env) for probe in PROBES)
    assert list(tmp_path.iterdir()) == []
