"""A reviewer that is an OpenAI-compatible chat completions endpoint, with structured output."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

lazy import openai

from jitrisk.reviewer.answer import ANSWER_SCHEMA
from jitrisk.reviewer.backend import MAX_ANSWER_BYTES, ReviewerError, build_timeout_error
from jitrisk.reviewer.selection import KEY_VARIABLE, Reviewer

_SDK_VARIABLE_PREFIXES = ("OPENAI_", "AZURE_OPENAI_")
_RETRY_WAIT_SECONDS = 1
_TRANSIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class EndpointBackend:
    def __init__(self, reviewer: Reviewer) -> None:
        self._reviewer = reviewer
        with _hide_sdk_variables():
            self._client = openai.OpenAI(
                base_url=reviewer.url,
                api_key=reviewer.key or "unused",  # The SDK requires one. `send` then omits the header.
                timeout=reviewer.timeout_seconds,
                max_retries=0,
                # A redirect would send the code to an address that the user did not choose.
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
            )
            self._completions = self._client.chat.completions.with_streaming_response

    def send(self, prompt: str) -> str:
        try:
            return _extract_content(self._post_prompt(prompt))
        except openai.APITimeoutError:
            raise build_timeout_error(self._reviewer.timeout_seconds) from None
        except openai.APIStatusError as error:
            raise _convert_status_error(error) from None
        except ReviewerError:
            raise
        except Exception as error:  # While the body is read, the SDK does not wrap its HTTP library's errors.
            message = f"the connection failed ({error.__cause__ or error})"
            raise ReviewerError(message, retry_after_seconds=_RETRY_WAIT_SECONDS) from None

    def close(self) -> None:
        self._client.close()

    def _post_prompt(self, prompt: str) -> bytes:
        """Return the response's body. The SDK's timeout applies to each read, so the total is checked here."""
        deadline = time.monotonic() + self._reviewer.timeout_seconds
        with self._completions.create(
            model=self._reviewer.model,
            messages=[{"role": "user", "content": prompt}],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "review", "strict": True, "schema": ANSWER_SCHEMA},
            },
            extra_headers=None if self._reviewer.key else {"Authorization": openai.omit},
        ) as response:
            body = bytearray()
            for data in response.iter_bytes():
                body += data
                if len(body) > MAX_ANSWER_BYTES:
                    raise ReviewerError("the response is too large", max_attempts=1)
                if time.monotonic() > deadline:
                    raise build_timeout_error(self._reviewer.timeout_seconds)
            return bytes(body)


@contextmanager
def _hide_sdk_variables() -> Iterator[None]:
    """Remove the SDK's variables from the environment while it is imported and configured.

    They hold the key, organisation and headers of another service, and no argument disables all of them.
    """
    names = [name for name in os.environ if name.startswith(_SDK_VARIABLE_PREFIXES)]
    hidden_variables = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden_variables)


def _extract_content(body: bytes) -> str:
    try:
        choice = json.loads(body)["choices"][0]
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise ReviewerError("the response is not a chat completion") from None
    if refusal or choice.get("finish_reason") == "content_filter":
        raise ReviewerError("the model refused to answer", max_attempts=2)
    if choice.get("finish_reason") == "length":
        raise ReviewerError("the answer was cut off at the model's token limit", max_attempts=2)
    return content if isinstance(content, str) else ""


def _convert_status_error(error: openai.APIStatusError) -> ReviewerError:
    message = f"the endpoint answered HTTP {error.status_code}"
    if error.status_code == HTTPStatus.UNAUTHORIZED:  # Such a body often quotes a part of the key.
        return ReviewerError(f"{message} (check {KEY_VARIABLE})", max_attempts=1)
    if isinstance(error.body, dict) and (detail := error.body.get("message")):
        message += f" ({detail})"
    if error.status_code not in _TRANSIENT_STATUSES and error.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        return ReviewerError(message, max_attempts=1)
    retry_after = error.response.headers.get("Retry-After", "")
    return ReviewerError(
        message, retry_after_seconds=float(retry_after) if retry_after.isdecimal() else _RETRY_WAIT_SECONDS
    )
