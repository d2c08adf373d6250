"""`sizzle review`."""

from typing import Annotated

from typer import Option

from sizzle.errors import UsageError
from sizzle_pipelines.cli.command import Call, Outcome, command
from sizzle_pipelines.settings.run import StorageSettings


@command("sizzle review --lake lake", StorageSettings)
def review(
    call: Call, port: Annotated[int, Option(min=0, max=65535, metavar="N", help="Default: any that is free.")] = 0
) -> Outcome:
    """Search, judge moments, train and promote, in a browser on this machine."""
    lake, settings = call.open()
    if lake.record.imported:
        raise UsageError(f"{lake.uri} holds the imported set {lake.record.imported}, which has no footage to play.")
    from sizzle_pipelines.review.desk import Desk
    from sizzle_pipelines.review.server import Server

    server = Server(Desk(lake, settings.storage.storage_patience, call.config), port)
    text = f"Open {server.url}\nWhoever has this address on this machine can watch and label. Ctrl-C stops the server."
    return Outcome({"url": server.url}, text, then=server.run)
