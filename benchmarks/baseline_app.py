"""The least that a FastAPI route can do with a body."""

from fastapi import FastAPI, Request, Response

app = FastAPI()


@app.post("/v1/size")
async def constant(request: Request) -> Response:
    await request.body()
    return Response(b"{}", media_type="application/json")


@app.get("/healthz")
async def health() -> None: ...
