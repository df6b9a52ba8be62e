"""The HTTP client for code hosts. It handles retries, rate limits and redirects, and protects the token."""

import os
import re
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, override
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import Retry

from jitrisk import __version__
from jitrisk.errors import JitriskError
from jitrisk.integrations.hosting.tls import InvalidCAFileError, SystemTrustAdapter

REQUEST_TIMEOUT_SECONDS = 15.0  # To connect, and between reads.
_MAX_RETRIES = 2
_MAX_RATE_LIMIT_WAIT_SECONDS = 90.0  # In total, for one session.
_DEFAULT_RATE_LIMIT_WAIT_SECONDS = 60
_MAX_ATTEMPTS = 6  # Per request, counting redirects and rate-limited attempts.
_MAX_ERROR_DETAIL_LENGTH = 400


class HostError(JitriskError):
    """An API request failed. `status_code` is None if there was no response."""

    def __init__(self, message: str, status_code: int | None = None) -> None:
        super().__init__(message)
        self.status_code = status_code


class PermissionDeniedError(HostError):
    """The token is missing or lacks a permission. This is expected on every pull request from a fork."""


class LabelDeniedError(PermissionDeniedError):
    """The token may not add a label, although it may be allowed to make other changes."""


class HostSession(requests.Session):
    """A session that sends requests only to the origin of `base_url`, and raises `HostError` on failure.

    `hints_by_status` maps an HTTP status code to the next step that its error message suggests.
    """

    def __init__(self, base_url: str, token: str, hints_by_status: dict[int, str]) -> None:
        super().__init__()
        self._origin = _get_origin(base_url)
        self._token = token
        self._hints_by_status = hints_by_status
        self._remaining_wait_seconds = _MAX_RATE_LIMIT_WAIT_SECONDS
        # A POST that appears to fail may have taken effect, so only `create_idempotently` retries one.
        retry = Retry(
            _MAX_RETRIES,
            allowed_methods={"GET", "PUT", "PATCH", "DELETE"},
            status_forcelist=range(500, 600),
            backoff_factor=2,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        self.mount(f"{urlsplit(base_url).scheme}://", SystemTrustAdapter(max_retries=retry))
        # Without an `auth`, requests would replace the token with credentials from ~/.netrc.
        self.auth = lambda request: request
        self.headers.update({"Authorization": f"Bearer {token}", "User-Agent": f"jitrisk/{__version__}"})

    @override
    def request(self, method: str, url: str, **options: Any) -> requests.Response:  # type: ignore[override]
        endpoint = f"{method.upper()} {urlsplit(url).path}"
        # This loop follows redirects, because requests would convert a redirected POST to a GET.
        options |= {"timeout": REQUEST_TIMEOUT_SECONDS, "allow_redirects": False}
        for _ in range(_MAX_ATTEMPTS):
            if _get_origin(url) != self._origin:
                raise HostError(
                    f"{endpoint} was redirected to another host: {urlsplit(url).netloc}. Check the API URL.",
                    302,
                )
            try:
                response = super().request(method, url, **options)
            except InvalidCAFileError as error:
                raise HostError(str(error)) from None
            except requests.exceptions.SSLError as error:
                raise HostError(
                    f"could not connect to {self._origin[1]} over TLS ({_find_root_cause(error)}). "
                    "If it has a private certificate authority, add that to the system's trust store, "
                    "or set REQUESTS_CA_BUNDLE to its file."
                ) from None
            except requests.RequestException as error:
                raise HostError(
                    f"no response to {endpoint} ({type(error).__name__}). Run the job again."
                ) from None
            if response.is_redirect:
                url = urljoin(url, response.headers["Location"])
            elif response.ok:
                if response.status_code != HTTPStatus.NO_CONTENT:
                    _require_json_body(endpoint, response)
                return response
            elif 0 < (wait_seconds := _get_rate_limit_wait_seconds(response)) <= self._remaining_wait_seconds:
                self._remaining_wait_seconds -= wait_seconds
                time.sleep(wait_seconds)
            else:
                break
        raise self._build_error(endpoint, response)

    def _build_error(self, endpoint: str, response: requests.Response) -> HostError:
        status_code = response.status_code
        detail = _extract_error_detail(response).replace(self._token, "***")[:_MAX_ERROR_DETAIL_LENGTH]
        message = f"{endpoint} returned {status_code} ({detail})."
        if _get_rate_limit_wait_seconds(response):
            return HostError(f"{message} Run the job again after the rate limit resets.", status_code)
        hint = self._hints_by_status.get(status_code, "Run the job again." if status_code >= 500 else "")
        error_class = PermissionDeniedError if status_code == 403 else HostError
        return error_class(f"{message} {hint}".rstrip(), status_code)


def read_token(variable_name: str) -> str:
    """Return the token in the environment variable `variable_name`, or "" if it is not set."""
    token = os.environ.get(variable_name, "").strip()
    if not re.fullmatch("[!-~]*", token):
        raise JitriskError(
            f"invalid {variable_name}: expected printable ASCII characters without whitespace. Set it again."
        )
    return token


def create_idempotently[T](create: Callable[[], T], find_created: Callable[[], T | None]) -> T:
    """Return the result of `create`, retrying it after a network or server error.

    The failed request may have taken effect, so `find_created` looks for the resource before each retry.
    """
    for attempt in range(_MAX_RETRIES):
        try:
            return create()
        except HostError as error:
            if error.status_code and error.status_code < 500:
                raise
        time.sleep(2 ** (attempt + 1))
        if resource := find_created():
            return resource
    return create()


def _get_origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc


def _find_root_cause(error: BaseException) -> BaseException:
    """Return the innermost exception that `error` wraps."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _require_json_body(endpoint: str, response: requests.Response) -> None:
    try:
        response.json()
    except ValueError:
        raise HostError(
            f"{endpoint} returned {response.status_code} with a body that is not JSON. "
            "Check the API URL, and that no proxy or sign-in page intercepts it.",
            response.status_code,
        ) from None


def _extract_error_detail(response: requests.Response) -> str:
    """Return the error text of `response`. With status 422, `message` is generic and `errors` has the cause."""
    try:
        body = response.json()
        causes = [
            error.get("message", error) if isinstance(error, dict) else error
            for error in body.get("errors") or ()
        ]
        return ": ".join(map(str, [body.get("message") or body["error"], *causes]))
    except ValueError, LookupError, AttributeError, TypeError:
        return response.reason


def _get_rate_limit_wait_seconds(response: requests.Response) -> float:
    """Return how long to wait before a retry, or 0 if `response` is not a rate limit error."""
    if response.status_code not in (403, 429):  # GitHub also uses 403 for rate limits.
        return 0
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdecimal():
        return max(int(retry_after), 1)
    reset_timestamp = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset_timestamp.isdecimal():
        return max(int(reset_timestamp) - time.time(), 0) + 1
    is_rate_limited = response.status_code == 429 or "rate limit" in response.text.lower()
    return _DEFAULT_RATE_LIMIT_WAIT_SECONDS if is_rate_limited else 0
