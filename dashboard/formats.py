"""Numbers as people read them. What is not known is never shown as zero."""


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if amount < 0:
        return "−" + dollars(-amount) if amount <= -1e-6 else dollars(0)
    if amount >= 0.1 or amount == 0:
        return f"${amount:,.2f}"
    return "$" + f"{amount:.6f}".rstrip("0").ljust(4, "0") if amount >= 1e-6 else "<$0.000001"


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    # One miss in ten thousand is not 100%.
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def count(number: int) -> str:
    return f"{number:,}"
