"""MONAI Label's endpoints, less its proxy, its writes to the model's files and its welcome to any web page."""

import ipaddress
import json
import logging
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse
from monailabel.endpoints import activelearning, batch_infer, datastore, infer, info, scoring, session, train
from monailabel.interfaces.exception import MONAILabelException
from monailabel.interfaces.utils.app import app_instance
from monailabel.utils.async_tasks.task import AsyncTask

from monai_ood.errors import InputError
from monai_ood.label.ranking import unscored
from monai_ood.support.console import count, say

_TASKS = ("scoring", "train", "batch_infer")
_UPLOADS = (("PUT", "/datastore/"), ("PUT", "/datastore/image"))
_STUDY_KEYS = ("image", "label", "id")  # in a request's query


def run(listener: socket.socket) -> None:
    app, (address, port) = app_instance(), listener.getsockname()[:2]
    for task in _TASKS:
        logger = logging.getLogger(f"task_{task}")  # what the task's process prints
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
    say(f"Model: {app.models.latest().folder}")
    say(f"Studies: {count(len(app.datastore().list_images()), 'image')} in {app.studies}")
    if not _is_loopback(address):
        say("There is no login: whoever can reach this address can read the studies and change their labels")
    say(f"MONAI Label is at http://{f'[{address}]' if ':' in address else address}:{port} until you press Ctrl-C")
    sys.stdout.flush()
    uvicorn.Server(uvicorn.Config(_api(_is_loopback(address)), log_level="warning")).run([listener])


def _api(local_only: bool) -> FastAPI:
    api = FastAPI(title="MONAI Label", lifespan=_lifespan, dependencies=[Depends(_catch_up)])
    for endpoints in (info, infer, batch_infer, activelearning, scoring, datastore, session):
        api.include_router(endpoints.router)
    api.include_router(train.router, dependencies=[Depends(_check_training)])
    for kind in (InputError, MONAILabelException, json.JSONDecodeError):
        api.add_exception_handler(kind, _explain)

    @api.middleware("http")
    async def refuse_other_sites(request: Request, proceed: Any) -> Any:
        """Without CORS a page can still send requests, and can point its own host name at this machine."""
        own_origin = f"{request.url.scheme}://{request.url.netloc}"
        foreign_name = local_only and not _is_loopback(request.url.hostname or "")
        if foreign_name or request.headers.get("origin", own_origin) != own_origin:
            return JSONResponse({"detail": "requests from other sites are refused"}, 403)
        return await proceed(request)

    @api.middleware("http")
    async def name_uploads_by_their_ids(request: Request, proceed: Any) -> Any:
        if (request.method, request.url.path) not in _UPLOADS:
            meant_by = app_instance().datastore().meant_by
            pairs = request.query_params.multi_items()
            query = urlencode([(key, meant_by(value) if key in _STUDY_KEYS else value) for key, value in pairs])
            request.scope["query_string"] = query.encode()
        return await proceed(request)

    return api


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    app = app_instance()
    app.server_mode(True)
    app.on_init_complete()
    if unscored(app.models.latest(), app.datastore()):
        app.async_scoring(None)
    yield
    for task in _TASKS:
        AsyncTask.stop(task)


async def _catch_up() -> None:
    app_instance().datastore().catch_up()


async def _check_training(request: Request) -> None:
    if request.method == "POST" and AsyncTask.status("train", check_if_running=True)[0] is None:
        settings = json.loads(await request.body() or "{}")
        app_instance().check_training(settings if isinstance(settings, dict) else {})


def _explain(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": getattr(error, "msg", str(error))}, 400)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
