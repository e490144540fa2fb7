"""The app inside a program's own tests, with no server."""

import subprocess
import sys

PROGRAM = """
import asyncio, httpx
from aicpu_engine.api import app
from aicpu_engine.ops import rule
from concurrent.futures import ThreadPoolExecutor

@rule("Same")
def same(x):
    return x

async def ask():
    op = {"type": "Same", "inputs": [{"dtype": "float32", "shape": [2, 3]}]}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app") as client:
        answers = await asyncio.gather(*(client.post("/v1/size?resolve", json=op) for _ in range(2)))
    return [answer.json().get("output_memsize_vector") for answer in answers]

with ThreadPoolExecutor(2) as threads:
    print(*threads.map(lambda _: asyncio.run(ask()), range(2)))
"""


def test_the_app_serves_several_event_loops():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=60, check=True)
    assert done.stdout == "[[24], [24]] [[24], [24]]\n", done.stderr
