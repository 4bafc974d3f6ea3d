"""Benchmark baseline: a contextual-bandit ad server from FastAPI, uvicorn and Vowpal Wabbit.

Needs vowpalwabbit, fastapi and uvicorn (with uvloop and httptools for its best speed).
Some vowpalwabbit builds import pkg_resources, which needs setuptools<81.

    python serve_peer.py serve --port 8099 --log decisions.jsonl [--fsync]

POST /decide takes {"placement": "...", "user": "...", "context": {"name": "value"}},
scores 20 ads, draws one, appends the decision to the log and replies with
{"id": "...", "ad": "...", "propensity": 0.95}.

Each log line reaches the operating system before the reply, so it survives a crash of
the process. With --fsync it also survives a power cut. The server is one process on one
core; to use more cores, start one per core, each with its own port and log.
"""

import argparse
import json
import os
import random
import re
import time
import uuid
from typing import Any

import uvicorn
import vowpalwabbit
from fastapi import FastAPI
from pydantic import BaseModel

ADS = [f"ad{i}" for i in range(20)]
AD_LINES = [
    f"|a id={ad} campaign=c{i % 5} topic=t{i % 7} format=f{i % 3}" for i, ad in enumerate(ADS)
]
CONTEXT = {"device": "mobile", "country": "DE", "topic": "t3", "hour": "14", "os": "android"}
RESERVED = re.compile(r"[\s|:]")  # these would change the meaning of a VW text line


class Request(BaseModel):
    placement: str
    user: str
    context: dict[str, str]


class Decision(BaseModel):
    id: str
    ad: str
    propensity: float


def example(placement: str, user: str, context: dict[str, str]) -> list[str]:
    pairs = [("placement", placement), ("user", user), *context.items()]
    shared = " ".join(RESERVED.sub("_", f"{name}={value}") for name, value in pairs)
    return ["shared |u " + shared, *AD_LINES]


def draw(probabilities: list[float]) -> int:
    return random.choices(range(len(ADS)), probabilities)[0]


def trained_model(rounds: int = 2000) -> vowpalwabbit.Workspace:
    """Return a model that has seen some clicks, so that it doesn't score all-zero weights."""
    model = vowpalwabbit.Workspace("--cb_explore_adf --epsilon 0.05 -q ua --quiet")
    for n in range(rounds):
        topic = n % 7
        lines = example("home_top", f"u{n % 200}", {**CONTEXT, "topic": f"t{topic}"})
        probabilities = model.predict(lines)
        i = draw(probabilities)
        clicked = random.random() < (0.2 if i % 7 == topic else 0.02)
        lines[i + 1] = f"0:{-int(clicked)}:{probabilities[i]} {lines[i + 1]}"
        model.learn(lines)
    return model


def serve(args: argparse.Namespace) -> None:
    model = trained_model()
    log = os.open(args.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    app = FastAPI()

    # async keeps every call on the event loop's thread; the model is never shared.
    @app.post("/decide")
    async def decide(request: Request) -> Decision:
        probabilities = model.predict(example(request.placement, request.user, request.context))
        i = draw(probabilities)
        decision: dict[str, Any] = {
            "id": uuid.uuid4().hex,
            "ad": ADS[i],
            "propensity": probabilities[i],
        }
        row = {**decision, "time": time.time(), **request.model_dump()}
        os.write(log, json.dumps(row).encode() + b"\n")
        if args.fsync:
            os.fsync(log)
        return Decision(**decision)

    uvicorn.run(app, host="127.0.0.1", port=args.port, log_level="warning", access_log=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("serve")
    command.add_argument("--port", type=int, default=8099)
    command.add_argument("--log", default="decisions.jsonl")
    command.add_argument("--fsync", action="store_true")
    command.set_defaults(run=serve)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
