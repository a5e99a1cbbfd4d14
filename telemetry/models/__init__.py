from telemetry.models.erasures import Erasure, Tombstone
from telemetry.models.instances import EarlyCalls, Heartbeat, Receipt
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
from telemetry.models.results import Learning, Preview, Standing, StoredForecast, Upload, UploadPart
from telemetry.models.rollups import (
    TOTALS,
    USAGE_DIMENSIONS,
    Grain,
    RefusalRollup,
    RefusalTotal,
    Rollup,
    RoutingRollup,
    SelectionRollup,
    UnpricedRollup,
    UsageRollup,
    UsageTotal,
)

__all__ = [
    "COST_FIELDS",
    "NANOS_PER_USD",
    "TOTALS",
    "USAGE_DIMENSIONS",
    "Call",
    "EarlyCalls",
    "Erasure",
    "Grain",
    "Heartbeat",
    "Learning",
    "Preview",
    "Price",
    "Receipt",
    "Refusal",
    "RefusalRollup",
    "RefusalTotal",
    "Rollup",
    "RoutingRollup",
    "Selection",
    "SelectionRollup",
    "Standing",
    "StoredForecast",
    "StoredToolset",
    "Tombstone",
    "Turn",
    "UnpricedRollup",
    "Upload",
    "UploadPart",
    "UsageRollup",
    "UsageTotal",
]
