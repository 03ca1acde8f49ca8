"""One request through Django's, Flask's or an httpx-like test client. No redirect is followed."""

from collections.abc import Mapping
from typing import Any

from webmcp_surface.exchange import Answer


def send(
    client: Any, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
) -> Answer:
    if hasattr(client, "generic"):
        headers = dict(headers)
        kind = headers.pop("Content-Type", "application/octet-stream")
        response = client.generic(method, url, body, kind, headers=headers)
        content = b"".join(response) if response.streaming else response.content
    elif hasattr(client, "session_transaction"):
        with client.open(url, method=method, data=body, headers=headers) as response:
            content = response.get_data()
    else:
        response = client.request(
            method, url, content=body, headers=headers, follow_redirects=False
        )
        content = response.content
    return Answer(response.status_code, list(response.headers.items()), content)
