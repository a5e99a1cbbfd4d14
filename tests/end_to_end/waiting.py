import time


def eventually(check, patience=30):
    """Repeat `check` until it stops failing. The limit is for hangs; it is not a test of speed."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def until(condition, patience=30):
    """The first value of `condition()` that is true."""

    def check():
        value = condition()
        assert value
        return value

    return eventually(check, patience)
