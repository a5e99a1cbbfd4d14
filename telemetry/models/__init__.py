from telemetry.models.prices import Price
from telemetry.models.records import (
    COST_FIELDS,
    NANOS_PER_USD,
    Call,
    Refusal,
    Selection,
    StoredToolset,
    Turn,
)
from telemetry.models.results import Preview, Standing, StoredForecast, Upload
from telemetry.models.rollups import (
    Grain,
    RefusalRollup,
    Rollup,
    RoutingRollup,
    SelectionRollup,
    UsageRollup,
)

__all__ = [
    "COST_FIELDS",
    "NANOS_PER_USD",
    "Call",
    "Grain",
    "Preview",
    "Price",
    "Refusal",
    "RefusalRollup",
    "Rollup",
    "RoutingRollup",
    "Selection",
    "SelectionRollup",
    "Standing",
    "StoredForecast",
    "StoredToolset",
    "Turn",
    "Upload",
    "UsageRollup",
]
