"""The SDK's only route: its scripts, under a hash of their content."""

import functools
import hashlib
import zlib
from pathlib import Path

from webmcp_surface.exchange import Answer

URL_PREFIX = "/_webmcp/"

# A wheel has the scripts inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
SCRIPTS = _PACKAGE / "js" if (_PACKAGE / "js").is_dir() else _PACKAGE.parent / "js"

_GZIP = 16 + zlib.MAX_WBITS
_HEADERS = (
    ("Content-Type", "text/javascript; charset=utf-8"),
    ("Vary", "Accept-Encoding"),
    ("X-Content-Type-Options", "nosniff"),
)
_NOT_FOUND = Answer(404, [("Content-Type", "text/plain")], b"No such script.")


@functools.cache
def _scripts() -> dict[str, bytes]:
    paths = sorted(SCRIPTS.rglob("*.js"))
    return {path.relative_to(SCRIPTS).as_posix(): path.read_bytes() for path in paths}


@functools.cache
def _version() -> str:
    return hashlib.sha256(repr(_scripts()).encode()).hexdigest()[:12]


@functools.cache
def _compressed(name: str) -> bytes:
    return zlib.compress(_scripts()[name], 9, _GZIP)


@functools.cache
def loader_path() -> str:
    return f"{URL_PREFIX}{_version()}/loader.js"


def serve(path: str, accept_encoding: str | None) -> Answer:
    """Answer a path under `URL_PREFIX`."""
    version, _, name = path.removeprefix(URL_PREFIX).partition("/")
    if name not in _scripts():
        return _NOT_FOUND
    # A page cached before an upgrade still gets a script, but no cache may keep it as that version.
    lifetime = "public, max-age=31536000, immutable" if version == _version() else "no-store"
    headers = [*_HEADERS, ("Cache-Control", lifetime)]
    if "gzip" in (accept_encoding or ""):
        return Answer(200, [*headers, ("Content-Encoding", "gzip")], _compressed(name))
    return Answer(200, headers, _scripts()[name])
