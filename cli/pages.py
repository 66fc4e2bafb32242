"""Where a command's page goes."""

from pathlib import Path

from tankppo.cli.output import log
from tankppo.io.files import exists, write_atomically


def write_page(page: str, place: Path, kind: str) -> str:
    """`place` is a file, or a folder that gets KIND.html. Returns the page's path."""
    path = (place / f"{kind}.html" if exists(place) and place.is_dir() else place).absolute()
    write_atomically(path, page.encode())
    log.info("The %s is %s", kind, path)
    return str(path)
