"""Downloading one large file over a connection that may break."""

from importlib.metadata import version
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry
from rich.console import Console
from rich.progress import DownloadColumn, Progress

TIMEOUT_S = 60
MAX_REQUESTS = 20  # Each goes on where the last broke off.
RETRY = Retry(total=4, backoff_factor=0.5, status_forcelist=(408, 429, 500, 502, 503, 504), retry_after_max=120)


def download(url: str, path: Path) -> None:
    """Complete `path`, which may hold the start of the file. Raises OSError, and then keeps what has arrived."""
    progress = Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True))
    with requests.Session() as session, progress, path.open("ab") as file:
        session.adapters.update(dict.fromkeys(session.adapters, HTTPAdapter(max_retries=RETRY)))
        # Zenodo refuses the User-Agent of a library. Ranges count bytes as sent, so they must not be compressed.
        session.headers.update({"User-Agent": f"sizzle/{version('sizzle')}", "Accept-Encoding": "identity"})
        task = progress.add_task(f"Downloading {path.stem}")
        for _ in range(MAX_REQUESTS):
            with session.get(url, headers={"Range": f"bytes={file.tell()}-"}, stream=True, timeout=TIMEOUT_S) as answer:
                if answer.status_code == requests.codes.range_not_satisfiable:  # Nothing is missing.
                    return
                answer.raise_for_status()
                if answer.status_code != requests.codes.partial_content:  # The server sends the whole file again.
                    file.truncate(file.seek(0))
                size = answer.headers.get("Content-Length")
                progress.update(task, completed=file.tell(), total=file.tell() + int(size) if size else None)
                try:
                    for chunk in answer.iter_content(1 << 16):
                        progress.advance(task, file.write(chunk))
                    return
                except requests.RequestException:
                    continue
    raise OSError(f"the download broke off {MAX_REQUESTS} times. Run the command again to continue it")
