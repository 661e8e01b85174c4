"""Time zones, as text names them and as a column keeps them. Times are int64 microseconds since 1970."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy

MINUTE = 60_000_000
_NAMES_BY_OFFSET = {
    "-10:00": "HST",
    "-09:00": "AKST",
    "-08:00": "PST AKDT",
    "-07:00": "MST PDT",
    "-06:00": "MDT",
    "-05:00": "EST CDT",
    "-04:00": "EDT",
    "-03:00": "BRT ART ADT",
    "+00:00": "WET",
    "+01:00": "CET WEST BST MEZ WAT",
    "+02:00": "EET CEST MESZ SAST CAT",
    "+03:00": "EEST MSK EAT",
    "+07:00": "WIB ICT",
    "+08:00": "HKT SGT AWST",
    "+09:00": "JST KST",
    "+09:30": "ACST",
    "+10:00": "AEST",
    "+10:30": "ACDT",
    "+11:00": "AEDT",
    "+12:00": "NZST",
    "+13:00": "NZDT",
}
_OFFSETS = {name: offset for offset, names in _NAMES_BY_OFFSET.items() for name in names.split()}
_AMBIGUOUS = {
    "CST": "America, China or Cuba",
    "IST": "India, Ireland or Israel",
    "AST": "Arabia or the Atlantic",
}
_BESIDE_SUMMER_TIME = {"CDT": {"CST": "-06:00"}, "ADT": {"AST": "-04:00"}}
# Of the zones that agree with a column, the name that a reader would expect.
_USUAL = (
    *(f"Europe/{city}" for city in ("London", "Berlin", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    "Australia/Sydney",
    "Pacific/Auckland",
)


def with_offsets(texts: pa.Array) -> tuple[pa.Array, str]:
    """`texts` with an offset for each name such as PST, and advice if a name has several meanings."""
    names = pc.extract_regex(texts, r"[\dMm] ?(?P<name>[A-Z]{3,4})(?: \d{4})?$").drop_null().field(0).unique()
    offsets, advice = dict(_OFFSETS), ""
    for name in names.to_pylist():
        offsets |= _BESIDE_SUMMER_TIME.get(name, {})
    for name in names.to_pylist():
        if name in offsets:
            texts = pc.replace_substring_regex(texts, rf"{name}( \d{{4}})?$", rf"{offsets[name]}\1")
        elif name in _AMBIGUOUS:
            advice = (
                f"{name} may be the time of {_AMBIGUOUS[name]}. Write an offset such as +05:30 in its "
                f"place, or take the times as they stand, with a --date-format that ends in {name}."
            )
    return texts, advice


def zone_of(instants: np.ndarray, offsets: np.ndarray) -> str | None:
    """A zone that has these offsets at these instants. None for UTC, and for times from several places."""
    if not offsets.any():
        return None
    if offsets.min() == offsets.max():
        hours, minutes = divmod(abs(int(offsets[0])) // MINUTE, 60)
        return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"
    order = instants.argsort()
    changes = np.flatnonzero(np.diff(offsets[order]))[:8]
    probes = order[np.r_[changes, changes + 1]]
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    moments = {epoch + timedelta(microseconds=int(instants[at])): int(offsets[at]) for at in probes}
    for zone in *_USUAL, *sorted(available_timezones()):
        rules = ZoneInfo(zone)
        seems_right = all(
            moment.astimezone(rules).utcoffset() == timedelta(microseconds=offset)
            for moment, offset in moments.items()
        )
        if seems_right and np.array_equal(wall_clock(instants, zone) - instants, offsets):
            return zone
    return None


def is_utc(zone: str | None) -> bool:
    return zone is None or bool(re.fullmatch(r"(Etc/)?(UTC|GMT|Z)|[-+]00:?00", zone))


def wall_clock(instants: np.ndarray, zone: str | None) -> np.ndarray:
    """What the clocks of `zone` show at these instants."""
    if zone is None:
        return instants
    times = pa.array(instants.astype(np.int64)).view(pa.timestamp("us", zone))
    return to_numpy(pc.local_timestamp(times).view(pa.int64()))
