"""A server with the op `Hold`, which says which process has it and waits to be released, and raw clients for it."""

import socket
from contextlib import contextmanager

import psutil

from tests.support import encode, serving, wait_for

PLUGIN = """
import ctypes, os, pathlib, re, subprocess, time
from aicpu_engine.ops import rule

with open(pathlib.Path(__file__).with_name("loads"), "a") as loads:
    print(os.getpid(), file=loads)

@rule("Hold")
def hold(x, *, folder: str, how: str):
    here, steps = pathlib.Path(folder), how.split()
    if "orphan" in steps:
        subprocess.run("sleep 60 & touch child-$!", shell=True, cwd=here)
    if "child" in steps:
        (here / f"child-{subprocess.Popen(['sleep', '60']).pid}").touch()
    if "fork" in steps:
        if not (pid := os.fork()):
            time.sleep(60)
            os._exit(0)
        (here / f"child-{pid}").touch()
    (here / f"held-{os.getpid()}").touch()
    if "crash" in steps:
        os._exit(1)
    if "print" in steps:
        print("more than a pipe holds" * 50_000, "from Python")
        ctypes.CDLL(None).puts(b"from C")
        subprocess.run("cat; echo from a child", shell=True)
    if "spin" in steps:  # in C, where no other thread gets a turn
        re.match("(a+)+b", "a" * 99)
    while "wait" in steps and not (here / "release").exists():
        time.sleep(0.01)
    return x
"""
X = [{"dtype": "float32", "shape": [2, 3]}]
MIB = 2**20


@contextmanager
def serving_hold(folder, *flags, **options):
    """The server's `folder` has the plugin, and its `temporary` is its TMPDIR."""
    (folder / "plugin.py").write_text(PLUGIN)
    (folder / "tmp").mkdir(exist_ok=True)
    # Under a limit on the size of files, Python can leave a cut .pyc.
    env = {"TMPDIR": str(folder / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
    with serving("--plugin", folder / "plugin.py", *flags, env=env, **options) as service:
        service.folder, service.temporary = folder, folder / "tmp"
        yield service


def hold(folder, how="wait"):
    return encode({"type": "Hold", "inputs": X, "attrs": {"folder": str(folder), "how": how}})


def pids(folder, kind="held", count=1):
    """Wait for the processes that have a `Hold`, or for the children that it started."""
    wait_for(lambda: len(list(folder.glob(f"{kind}-*"))) >= count)
    return [int(path.name.removeprefix(f"{kind}-")) for path in folder.glob(f"{kind}-*")]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def children(service):
    return psutil.Process(service.process.pid).children()


@contextmanager
def limit_files(service, size):
    """Stand for a full disk: a write past this size fails, in the server and in every process that it has or starts."""

    def limit(size):
        for process in (psutil.Process(service.process.pid), *children(service)):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    limit(size)
    try:
        yield
    finally:
        limit(psutil.RLIM_INFINITY)


@contextmanager
def posted(service, url, body, length=None):
    """Send a request, or with `length` its start, and read nothing. The client's own buffer is small."""
    with socket.socket() as client:
        client.settimeout(60)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        client.connect(("127.0.0.1", service.port))
        head = f"POST {url} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {length or len(body)}"
        client.sendall(f"{head}\r\n\r\n".encode())
        assert client.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(body)
        yield client


def status_of(client):
    return int(client.recv(12).removeprefix(b"HTTP/1.1 "))
