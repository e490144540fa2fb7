"""examples/client.cpp, compiled and run against a real service."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import EXAMPLES, encode, free_port, op, serving

TOKEN = "s3cret"


def missing_tool():
    if not shutil.which("g++"):
        return "g++"
    for header, package in (("curl/curl.h", "libcurl4-openssl-dev"), ("nlohmann/json.hpp", "nlohmann-json3-dev")):
        source = f"#include <{header}>\n".encode()
        if subprocess.run(["g++", "-E", "-xc++", "-"], input=source, capture_output=True).returncode:
            return f"{header} ({package})"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    if missing := missing_tool():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{missing} is not installed")
    program = tmp_path_factory.mktemp("cpp") / "client"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["g++", *flags, EXAMPLES / "client.cpp", "-o", program, "-lcurl"], check=True)

    def call(*args, token=TOKEN, **env):
        env = os.environ | env | ({"AICPU_ENGINE_TOKEN": token} if token else {})
        done = subprocess.run([program, *args], capture_output=True, text=True, env=env, timeout=60)
        return done.returncode, done.stdout, done.stderr

    return call


@pytest.fixture(scope="module", params=["tcp", "unix"])
def address(request, client):
    with tempfile.TemporaryDirectory() as folder:  # tmp_path can be too long for a socket
        uds = Path(folder, "s") if request.param == "unix" else None
        with serving(uds=uds, env={"AICPU_ENGINE_TOKEN": TOKEN}) as service:
            yield f"unix:{uds}" if uds else service.url


def saved(folder, descriptor):
    path = folder / "op.json"
    path.write_bytes(encode(descriptor))
    return path


def test_built_in_op_without_a_token(client, service):
    assert client(service.url + "/", token=None) == (0, "output 0: size=24 bound=exact max_size=24\n", "")


def test_file_is_sent_past_any_proxy(client, address):
    answer = client(address, EXAMPLES / "where.json", http_proxy=f"http://127.0.0.1:{free_port()}", no_proxy="")
    assert answer == (0, "output 0: size=131072 bound=upper max_size=131072\n", "")


def test_size_that_a_double_would_round(client, address, tmp_path):
    size = 2**53 + 1
    answer = client(address, saved(tmp_path, op("int8", [size])))
    assert answer == (0, f"output 0: size={size} bound=exact max_size={size}\n", "")


def test_each_output_and_warning(client, address, tmp_path):
    descriptor = op()
    descriptor["outputs"] += op(shape=[4, -1, 16])["outputs"]
    status, out, err = client(address, saved(tmp_path, descriptor))
    assert status == 0
    assert out == "output 0: size=24 bound=exact max_size=24\noutput 1: size=16 bound=none max_size=unbounded\n"
    assert "[UNKNOWN_DIM]" in err


def test_refusal_shows_the_detail(client, address, service, tmp_path):
    problem = service.post("/v1/size", json=op("float33")).json()
    answer = client(address, saved(tmp_path, op("float33")))
    assert answer == (1, "", f"error: HTTP 422: {problem['detail']} [{problem['code']}]\n")


@pytest.mark.parametrize("token", [None, "wrong"])
def test_bad_token(client, address, token):
    status, out, err = client(address, token=token)
    assert (status, out) == (1, "")
    assert err.startswith("error: HTTP 401: ")


def test_no_service(client):
    url = f"http://127.0.0.1:{free_port()}"
    status, out, err = client(url)
    assert (status, out) == (1, "")
    assert err.startswith(f"error: {url}: ")


def test_no_file(client, service, tmp_path):
    assert client(service.url, tmp_path / "absent") == (1, "", f"error: cannot read {tmp_path / 'absent'}\n")


def test_usage(client):
    status, _, err = client()
    assert status == 2
    assert err.startswith("usage: ")
