"""One model's prices in genai-prices, as rows that do not overlap."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import pairwise, product
from typing import NamedTuple

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from clawgs_store.utils.times import stamp

# As text, this is after every time and every time of day.
NEVER = "9999"
LARGEST_CONTEXT = 2**62
# What may follow a model's name and leave it the same model.
_RELEASE = re.compile(r"(?:[-@](?:20\d{6}|20\d\d-\d\d-\d\d|latest|preview(?:-\d\d-\d{2,4})?|00\d|v\d+:\d+)|\[1m\])+$")


class Rates(NamedTuple):
    """A row of `prices`, but for the model."""

    starts_at: str
    ends_at: str
    daily_from: str
    daily_until: str
    min_context: int
    max_context: int
    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float


def look_up(name: str) -> tuple[str | None, list[Rates]]:
    """The list's own name for a model, and its rates. A model that the list does not name has neither."""
    model = find_model(name.lower())
    rates = _rates(model) if model else []
    return (model.id, rates) if model and rates else (None, [])


def find_model(name: str) -> types.ModelInfo | None:
    vendor, _, last_part = name.rpartition("/")
    # A gateway puts the vendor first. The library finds no vendor for `codex-mini-latest` by itself.
    for reference, provider in ((name, None), (last_part, vendor or "openai")):
        with suppress(LookupError):
            _, model = get_snapshot().find_provider_model(reference, None, provider, None)
            spellings = {reference, _RELEASE.sub("", reference)}
            if model.id.lower() in spellings or _spells_out(model.match, spellings):
                return model
    return None


def _spells_out(clause: types.MatchLogic, spellings: set[str]) -> bool:
    """The library also matches by prefix, and would price `claude-opus-4-10` as `claude-opus-4-1`."""
    match clause:
        case types.ClauseOr(parts) | types.ClauseAnd(parts):
            return any(_spells_out(part, spellings) for part in parts)
        case types.ClauseRegex(pattern):
            return any(re.fullmatch(pattern, spelling) for spelling in spellings)
        case types.ClauseEquals(text) | types.ClauseStartsWith(text) | types.ClauseContains(text):
            return text.lower().rstrip("-@") in spellings
    return False


def _rates(model: types.ModelInfo) -> list[Rates]:
    """Cut time wherever a price may change, and ask the library which one holds in each piece."""
    days, hours = {date.min}, {time.min}
    for conditional in model.prices if isinstance(model.prices, list) else ():
        match conditional.constraint:
            case types.StartDateConstraint(day):
                days.add(day)
            case types.TimeOfDateConstraint(start, end):
                hours |= {_in_utc(start), _in_utc(end)}
    periods = pairwise(["", *(stamp(datetime.combine(day, time.min, UTC)) for day in sorted(days)[1:]), NEVER])
    windows = pairwise(["", *(hour.isoformat() for hour in sorted(hours)[1:]), NEVER])
    pieces = product(zip(sorted(days), periods, strict=True), zip(sorted(hours), windows, strict=True))
    return [
        Rates._make((*period, *window, *tier))
        for (day, period), (hour, window) in pieces
        for tier in _tiers(model.get_prices(datetime.combine(day, hour, UTC)))
    ]


def _in_utc(hour: time) -> time:
    return datetime.combine(date(2000, 1, 2), hour, hour.tzinfo or UTC).astimezone(UTC).time()


def _tiers(price: types.ModelPrice) -> list[tuple[float, ...]]:
    """The context sizes and five rates of each tier. A kind of token with no rate takes the wider kind's."""
    if price.input_mtok is None or price.output_mtok is None or price.requests_kcount:
        return []
    read = price.input_mtok if price.cache_read_mtok is None else price.cache_read_mtok
    write = price.input_mtok if price.cache_write_mtok is None else price.cache_write_mtok
    long_write = write if price.cache_write_1h_mtok is None else price.cache_write_1h_mtok
    kinds = (price.input_mtok, read, write, long_write, price.output_mtok)
    starts = {tier.start + 1 for kind in kinds if isinstance(kind, types.TieredPrices) for tier in kind.tiers}
    return [
        (low, above - 1, *(_rate(kind, low) for kind in kinds))
        for low, above in pairwise([0, *sorted(starts), LARGEST_CONTEXT])
    ]


def _rate(price: Decimal | types.TieredPrices, context: int) -> float:
    return float(types.calc_unit_price(price, 1, context, 1))
