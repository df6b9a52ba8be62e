"""Selects the certificate authorities (CAs) that a CI job trusts, so that self-hosted servers need no setup."""

import os
import ssl
from functools import cached_property
from typing import Any, override

import truststore
from requests.adapters import HTTPAdapter

CA_FILE_VARIABLE = "CI_SERVER_TLS_CA_FILE"


class InvalidCAFileError(Exception):
    """The file in `CA_FILE_VARIABLE` is missing or has no certificate."""


def get_server_ca_file() -> str | None:
    """Return the path of the server's CA file, which GitLab's runner provides to each job."""
    path = os.environ.get(CA_FILE_VARIABLE)
    return os.path.abspath(path) if path else None


class SystemTrustAdapter(HTTPAdapter):
    """Trusts the system's CAs and `get_server_ca_file()`, in addition to the bundle that requests loads."""

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext:
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if ca_file := get_server_ca_file():
            try:
                context.load_verify_locations(ca_file)
            except OSError as error:
                raise InvalidCAFileError(
                    f"invalid {CA_FILE_VARIABLE} {ca_file!r} ({error.strerror}): "
                    "expected the path of a file with PEM certificates."
                ) from None
        return context

    @override
    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        # Unlike `init_poolmanager`, this method also applies to connections through a proxy.
        host_parameters, pool_options = super().build_connection_pool_key_attributes(*args, **kwargs)
        if host_parameters["scheme"] == "https":
            pool_options["ssl_context"] = self._ssl_context
        return host_parameters, pool_options
