"""One model's prices, from genai-prices and the files that add to it, as rows that do not overlap."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import pairwise, product
from typing import NamedTuple

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from clawgs_store.facts import INCOMPLETE, RUNNING_TOTAL, WRITES_AS_INPUT
from clawgs_store.ingest.price_files import Entry
from clawgs_store.utils.times import stamp

# As text, this is after every time and every time of day.
NEVER = "9999"
LARGEST_CONTEXT = 2**62
# What may follow a model's name and leave it the same model.
_RELEASE = re.compile(
    r"(?:[-@](?:20\d{6}|20\d\d-\d\d-\d\d|latest|default|preview(?:-\d\d-\d{2,4})?|00\d|v\d+:\d+|v\d(?=@)))+$"
)
# What chooses a context size, an effort or a route, and is no part of the name.
_OPTIONS = re.compile(r"(?:\[\d+[km]\]|\([a-z]+\)|:thinking|:nitro|:floor|:exacto)+$")
# On Bedrock, as in `us.anthropic.NAME-v1:0`. Any but the global endpoint is a regional one.
_BEDROCK = re.compile(r"(?:.*/)?(?:([a-z-]+)\.)?anthropic\.(.+?)(?:-v\d+(?::\d+)?)?")
_LONGEST_NAME = 300
_SPEEDS = ("fast", "priority", "flex", "batch")
_TOKEN_RATES = ("input", "cache_read", "cache_write", "cache_write_1h", "output")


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
    web_search: float = 0


class Pricing(NamedTuple):
    priced_as: str | None
    rates: list[Rates]
    factors: dict[str, float]  # What multiplies the rates of tokens, for each `service` whose price is known.


def look_up(name: str, shipped: Sequence[Entry] = (), own: Sequence[Entry] = ()) -> Pricing:
    """Price a model by the library, then by our entries, then by a person's own, which win."""
    written = name.lower()[:_LONGEST_NAME]
    plain = _OPTIONS.sub("", written)
    alias = next((entry.same_as for entry in reversed(own) if entry.same_as and entry.is_for(written, plain)), plain)
    on_bedrock = _BEDROCK.fullmatch(alias.lower())
    model = find_model(on_bedrock[2] if on_bedrock else alias.lower())
    rates = _rates(model) if model else []
    listed = model.id if model and rates else name
    shipped, own = ([e for e in entries if e.is_for(written, plain, listed.lower())] for entries in (shipped, own))
    factors: dict[str, float] = {key: value for entry in [*shipped, *own] for key, value in entry.factors.items()}
    for entry in shipped:
        rates = _with_entry(rates, entry)
    if on_bedrock and on_bedrock[1] != "global":
        factor = factors.get("regional", 1)
        rates = [row._replace(**{k: round(getattr(row, k) * factor, 9) for k in _TOKEN_RATES}) for row in rates]
    for entry in own:
        rates = _with_entry(rates, entry)
    by_service = _by_service(factors) | _for_rough_counts(rates, factors.get("estimate"))
    return Pricing(listed, rates, by_service) if rates else Pricing(None, [], {})


def _for_rough_counts(rates: list[Rates], estimate: float | None) -> dict[str, float]:
    """Price the counts that lack some detail where that is exact, and the others only if a person asks for it."""
    is_exact = {
        RUNNING_TOTAL: not any(row.min_context for row in rates),
        WRITES_AS_INPUT: all(row.cache_write == row.input for row in rates),
        INCOMPLETE: False,
    }
    factors = {service: 1.0 if exact else estimate for service, exact in is_exact.items()}
    return {service: factor for service, factor in factors.items() if factor is not None}


def _with_entry(rates: list[Rates], entry: Entry) -> list[Rates]:
    """Lay an entry's rates over a model's, for every context size or for those `above` one."""
    if entry.input is not None and entry.output is not None and (rates or not entry.above):
        read = entry.input if entry.cache_read is None else entry.cache_read
        write = entry.input if entry.cache_write is None else entry.cache_write
        long_write = write if entry.cache_write_1h is None else entry.cache_write_1h
        start = entry.above + 1 if entry.above else 0
        tier = (start, LARGEST_CONTEXT - 1, entry.input, read, write, long_write, entry.output)
        new = Rates("", NEVER, "", NEVER, *tier, rates[0].web_search if rates else 0)
        below = [row._replace(max_context=min(row.max_context, start - 1)) for row in rates if row.min_context < start]
        rates = [*below, new]
    return rates if entry.web_search is None else [row._replace(web_search=entry.web_search) for row in rates]


def _by_service(factors: dict[str, float]) -> dict[str, float]:
    """Name each service as readers do: a speed, a region, or both, whose factors multiply."""
    speeds = {"": 1.0} | {speed: factors[speed] for speed in _SPEEDS if speed in factors}
    regions = {"": 1.0} | ({"us": factors["us"]} if "us" in factors else {})
    return {f"{speed} {region}".strip(): speeds[speed] * regions[region] for speed in speeds for region in regions}


def find_model(name: str) -> types.ModelInfo | None:
    *route, last_part = name.split("/")
    # A gateway puts the vendor first, and may put itself before that. The library finds no vendor for some names.
    vendor = route[-1] if route else "openai"
    on_bedrock = re.sub(r"^(?:us|eu|apac|global)\.", "", last_part)
    for reference, provider in ((name, None), (last_part, vendor), (last_part, None), (on_bedrock, "aws")):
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
        Rates._make((*period, *window, *tier, 0))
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
