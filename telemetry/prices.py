"""What a call costs, by kind of token. Each call is priced alone, as rates step up with size."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from levers.core.usage import Usage
from telemetry.models import NANOS_PER_USD, Call, Price

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot

_NANOS_PER_TOKEN = NANOS_PER_USD // 1_000_000  # At a rate of one dollar per million tokens.


@dataclass(frozen=True, slots=True)
class Rates:
    """US dollars per million tokens, and per thousand searches."""

    uncached: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None
    web_search: Decimal = Decimal(0)

    @property
    def filled(self) -> tuple[Decimal, Decimal, Decimal]:
        """For a cache read, a write and a one-hour write."""
        read = self.uncached if self.cache_read is None else self.cache_read
        write = self.uncached if self.cache_write is None else self.cache_write
        return read, write, write if self.cache_write_1h is None else self.cache_write_1h

    def charge(self, call: Call) -> None:
        read, write, write_1h = self.filled
        long_writes = min(call.cache_write_1h, call.cache_write)
        writing = (call.cache_write - long_writes) * write + long_writes * write_1h
        call.uncached_cost = round(call.uncached * self.uncached * _NANOS_PER_TOKEN)
        call.cache_read_cost = round(call.cache_read * read * _NANOS_PER_TOKEN)
        call.cache_write_cost = round(writing * _NANOS_PER_TOKEN)
        call.output_cost = round(call.output * self.output * _NANOS_PER_TOKEN)
        call.priced = True


def entered_rates() -> dict[str, Rates]:
    return {
        row.model: Rates(
            row.uncached, row.output, row.cache_read, row.cache_write, row.cache_write_1h
        )
        for row in Price.objects.all()
    }


def load_list_prices() -> "DataSnapshot":
    # It takes half a second to load, which commands that price nothing should not pay.
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def list_rates(kind: str, url: str, name: str, usage: Usage, at: datetime) -> Rates | None:
    """A provider's published rates for one call, from the table that genai-prices ships."""
    try:
        provider, model = load_list_prices().find_provider_model(
            name, None, *_seller(kind, url, name)
        )
    except LookupError:
        return None
    context = {"service_tier": usage.service_tier, "speed": usage.speed}
    # A reseller's tiers need not be those of the maker whose entry stands in for its own.
    is_own = any(model is listed for listed in provider.models)
    price = model.get_prices(at, {k: v for k, v in context.items() if v and is_own})
    listed = {name: _at_size(rate, usage) for name, rate in vars(price).items() if rate is not None}
    if "input_mtok" not in listed:
        return None
    return Rates(
        listed["input_mtok"],
        listed.get("output_mtok", Decimal(0)),
        listed.get("cache_read_mtok"),
        listed.get("cache_write_mtok"),
        listed.get("cache_write_1h_mtok"),
        listed.get("web_searches_kcount", Decimal(0)),
    )


def _seller(kind: str, url: str, model: str) -> tuple[str | None, str | None]:
    if kind == "openai-compatible":
        # By address alone: a model on your own server does not cost what someone else charges.
        return None, url
    if kind == "simulator":
        return ("anthropic" if model.startswith("claude") else "openai"), None
    return kind, None


def _at_size(rate: Any, usage: Usage) -> Decimal:
    if isinstance(rate, Decimal):
        return rate
    reached = [tier.price for tier in rate.tiers if usage.prompt > tier.start]
    return Decimal(reached[-1] if reached else rate.base)
