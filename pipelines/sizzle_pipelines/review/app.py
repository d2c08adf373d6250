"""The app's routes, its static files, and how it reports errors."""

import mimetypes

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from sizzle.errors import SizzleError, UsageError
from sizzle.report import templating
from sizzle_pipelines.review import actions, media, pages
from sizzle_pipelines.review.desk import Desk


def app_for(desk: Desk) -> FastAPI:
    app = FastAPI(openapi_url=None)  # Its pages of API documentation would load scripts from outside.
    app.state.desk = desk
    for module in (pages, actions, media):
        app.include_router(module.router)
    for kind in (SizzleError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    static = templating.packaged("static") | templating.packaged("static", __package__)

    @app.get("/static/{name}")
    async def static_file(name: str) -> Response:
        if name not in static:
            raise HTTPException(404)
        return Response(static[name], media_type=mimetypes.guess_type(name)[0])

    return app


def _explain(request: Request, error: Exception) -> Response:
    """As a page where the browser wants one, and otherwise as JSON."""
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    else:
        status, text = 400 if isinstance(error, UsageError) else 503, str(error)
    if "text/html" in request.headers.get("accept", ""):
        return pages.render("problem.html", status, text=text, root=f"{request.scope['root_path']}/")
    return JSONResponse({"error": text}, status)
