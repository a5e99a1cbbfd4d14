HARD_STOP = 422  # A status that no SDK retries.


class GatewayError(Exception):
    """An answer that the gateway gives itself, in the caller's own format."""

    def __init__(
        self, status: int, message: str, *, retryable: bool = False, retry_after: int = 0
    ) -> None:
        super().__init__(message)
        self.status, self.message = status, message
        self.retryable, self.retry_after = retryable or bool(retry_after), retry_after
