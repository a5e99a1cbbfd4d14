from decimal import Decimal

from django.core.validators import MinValueValidator
from django.db import models


def _rate(name: str, *, falls_back_to: str = "") -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(
        f"{name}, USD per million tokens",
        max_digits=11,
        decimal_places=6,
        validators=[MinValueValidator(0)],
        null=bool(falls_back_to),
        blank=bool(falls_back_to),
        help_text=f"Empty means the {falls_back_to} rate." if falls_back_to else "",
    )


class Price(models.Model):
    """An operator's price. It wins over the list price, and fills in calls that had none."""

    model = models.CharField(
        max_length=200, unique=True, help_text="The model id, as the costs page shows it."
    )
    uncached = _rate("uncached input")
    output = _rate("output")
    cache_read = _rate("cache read", falls_back_to="uncached")
    cache_write = _rate("cache write", falls_back_to="uncached")
    cache_write_1h = _rate("one-hour cache write", falls_back_to="cache write")

    class Meta:
        ordering = ["model"]

    def __str__(self) -> str:
        return self.model
