"""A recommender system that lives inside SQLite: call `load` on a connection, then use SQL."""

import sys
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

__all__ = ["Connection", "load", "loadable_path"]
__version__ = version("sqlite-recsys")

_LIBRARY = {"win32": "recsys.dll", "darwin": "librecsys.dylib"}.get(sys.platform, "librecsys.so")


class Connection(Protocol):
    """A connection from sqlite3, apsw or any driver that loads extensions as they do."""

    def enable_load_extension(self, enable: bool, /) -> None: ...

    def load_extension(self, path: str, /) -> None: ...


def loadable_path() -> str:
    """The path of the loadable library in this package."""
    return str(Path(__file__).resolve().with_name(_LIBRARY))


def load(connection: Connection) -> None:
    """Adds the recsys_* functions to the connection.

    Extension loading is left as it was found: if it is off, it is on only for this call.
    """
    if not hasattr(connection, "enable_load_extension"):
        raise RuntimeError(
            f"sqlite_recsys: this {type(connection).__name__} cannot load SQLite extensions. If it comes from "
            "sqlite3, this Python was built without them: use apsw (pip install apsw), or another Python, "
            "such as Debian's, Homebrew's or conda's."
        )
    try:
        connection.load_extension(loadable_path())
    except Exception as error:  # Each driver has its own class for this.
        if "not authorized" not in str(error):
            raise
        connection.enable_load_extension(True)
        try:
            connection.load_extension(loadable_path())
        finally:
            connection.enable_load_extension(False)
