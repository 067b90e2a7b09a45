"""The stylesheets, scripts and icon."""

import hashlib
from pathlib import Path

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    path.name: path.read_bytes() for path in (Path(__file__).parent / "static").iterdir() if path.suffix in _TYPES
}
_VERSIONS = {name: hashlib.sha256(content).hexdigest()[:10] for name, content in _FILES.items()}

router = APIRouter(include_in_schema=False)


def asset(name: str) -> str:
    """The address changes with the file, so a browser may keep it for good."""
    return f"/app/static/{name}?v={_VERSIONS[name]}"


@router.get("/app/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(_FILES[name], media_type=_TYPES[Path(name).suffix], headers=headers)
