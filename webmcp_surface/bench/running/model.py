"""A model behind an OpenAI-compatible endpoint.

A provider's trouble is never the lane's failure: it is waited out, with the wait kept apart, or
it stops the benchmark. Nothing is sent beyond messages, tools and the options that were given.
"""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import openai

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.host import compact_json
from webmcp_surface.bench.running.conversation import Answer, Call, Conversation, Json, RunFailed

_ATTEMPTS = 7
_LONGEST_WAIT_SECONDS = 120
_PASSING_STATUSES = (408, 409, 429)
_NO_QUOTA = re.compile(
    r"insufficient_quota|billing_hard_limit|credit[ _]balance|(spend|usage)_limit_exceeded"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|prompt is too long|maximum context length|input token count.*exceeds"
)
_OVER_RATE_LIMIT = "Request too large for"


class Model:
    def __init__(self, name: str, base_url: str | None, options: Json) -> None:
        self.name = name
        self.options = options
        self.key = os.environ.get("OPENAI_API_KEY", "").strip()
        self.wait_ms = 0.0
        self.retries = 0
        self._reached = False
        if not (self.key or base_url or os.environ.get("OPENAI_BASE_URL")):
            raise SetupError(
                "Set OPENAI_API_KEY, or give the --base-url of a server that needs none."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise SetupError("OPENAI_API_KEY has a character that no key has. Copy it again.")
        # The client's own retries would count as the model's time.
        self._client = openai.OpenAI(api_key=self.key or "none", base_url=base_url, max_retries=0)

    def answer(self, conversation: Conversation, definitions: list[Json]) -> Answer:
        request: Json = {"messages": conversation.messages(), "tools": definitions}
        attempt = 0
        while True:
            attempt += 1
            began = time.perf_counter()
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    model=self.name, extra_body=self.options, **request
                )
            except openai.APIError as error:
                time.sleep(self._pause_after(error, attempt))
                self.retries += 1
                self.wait_ms += (time.perf_counter() - began) * 1000
            else:
                self._reached = True
                model_ms = (time.perf_counter() - began) * 1000
                return _read(response.http_response, model_ms, len(conversation.turns))

    def _pause_after(self, error: openai.APIError, attempt: int) -> float:
        """The seconds to wait before trying again. It raises if that would not help."""
        pause = float(2 ** (attempt - 1))
        if isinstance(error, openai.APIStatusError):
            status, body, headers = error.status_code, error.response.text, error.response.headers
            problem = f"The model's endpoint answered {status}: {body:.1000}"
            if status == 400 and _TOO_LONG.search(body):
                raise RunFailed("The conversation outgrew the model's context.")
            if status == 402 or _NO_QUOTA.search(body):
                raise SetupError(f"The quota is exhausted. {problem}")
            if _OVER_RATE_LIMIT in body:
                raise SetupError(f"One request is more than the key's rate limit allows. {problem}")
            if status not in _PASSING_STATUSES and status < 500:
                raise SetupError(f"{problem}\nCheck --model, --base-url, --option and the key.")
            if headers.get("x-should-retry") == "false":
                raise SetupError(f"The provider says not to try again. {problem}")
            pause = _asked_pause(headers, pause)
        else:
            problem = f"Cannot reach the model's endpoint: {error.__cause__ or error}"
            if not self._reached:
                raise SetupError(f"{problem}\nCheck --base-url.")
        if attempt == _ATTEMPTS or pause > _LONGEST_WAIT_SECONDS:
            raise SetupError(f"Gave up after {attempt} tries. {problem}")
        return pause


def _asked_pause(headers: Mapping[str, str], default: float) -> float:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[name]) / per_second)
    return default


def _read(response: Any, model_ms: float, turn: int) -> Answer:
    try:
        body = response.json()
        message = body["choices"][0]["message"]
        calls = []
        for index, entry in enumerate(message.get("tool_calls") or []):
            entry["id"] = entry.get("id") or f"call_{turn}_{index}"
            arguments = entry["function"].get("arguments") or ""
            text = arguments if isinstance(arguments, str) else compact_json(arguments)
            calls.append(Call(entry["id"], str(entry["function"]["name"]), text))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SetupError(
            f"Check --base-url: the endpoint gave no chat completion, but {response.text:.1000}"
        ) from None
    if not calls:  # Providers refuse their own empty message when it is replayed.
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or message.get("refusal") or "(no answer)"
    usage = body.get("usage")
    return Answer(message, calls, usage if isinstance(usage, dict) else None, model_ms)
