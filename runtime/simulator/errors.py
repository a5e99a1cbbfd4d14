"""Refusals, and their bodies in each provider's shape."""

from typing import Any

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_OPENAI_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded", 503: "server_is_overloaded"}


class RequestError(Exception):
    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        code: str | None = None,
        param: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param
        self.retry_after = retry_after

    def for_anthropic(self) -> dict[str, Any]:
        general = "api_error" if self.status >= 500 else "invalid_request_error"
        error: dict[str, Any] = {
            "type": _ANTHROPIC_TYPES.get(self.status, general),
            "message": str(self),
        }
        if self.code:
            error["details"] = {"error_code": self.code}
        return {"type": "error", "error": error}

    def for_openai(self) -> dict[str, Any]:
        general = "server_error" if self.status >= 500 else "invalid_request_error"
        return {
            "error": {
                "message": str(self),
                "type": "requests" if self.status == 429 else general,
                "param": self.param,
                "code": self.code or _OPENAI_CODES.get(self.status),
            }
        }
