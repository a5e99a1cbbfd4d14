HARD_STOP = 422  # A status that no SDK retries.


class GatewayError(Exception):
    """An answer that the gateway gives itself, in the caller's own format."""

    def __init__(self, status: int, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.status, self.message, self.retryable = status, message, retryable
