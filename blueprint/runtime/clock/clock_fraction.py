"""Takes the fraction of a second that a pinned clock added out of the values that checks see."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

_TIME = re.compile(r"(\d\d:\d\d:\d\d)\.(\d{1,6})(?!\d)")
_TWO_YEARS = 2 * 366 * 86_400


@dataclass(frozen=True)
class AddedFraction:
    pinned: datetime | None = None
    current: int = 0
    """The microseconds that are added to the present call's time."""
    most: int = 0
    """The most that any reading so far can have."""

    def removed(self, value: Any, leaving: int = 0) -> Any:
        """The value with the fraction cut to `leaving` microseconds in each time: alone, in text, or as Unix time."""
        if self.pinned is None:
            return value
        own = self.pinned.microsecond
        if isinstance(value, str):
            return _TIME.sub(lambda time: self._from_text(time, own, leaving), value)
        if isinstance(value, dict):
            return {key: self.removed(item, leaving) for key, item in value.items()}
        if isinstance(value, list):
            return [self.removed(item, leaving) for item in value]
        if isinstance(value, datetime) and self._is_added(value.microsecond - own):
            return value.replace(microsecond=own + leaving)
        if isinstance(value, int | float):
            return self._from_unix_time(value, self.pinned, leaving)
        return value

    def _is_added(self, microseconds: int) -> bool:
        return 0 < microseconds <= self.most

    def _from_text(self, time: re.Match[str], own: int, leaving: int) -> str:
        # A `timestamp(2)` may have rounded it up.
        rounding = 10 ** (6 - len(time[2])) // 2
        if not 0 < int(time[2].ljust(6, "0")) - own <= self.most + rounding:
            return time[0]
        return f"{time[1]}.{own + leaving:06}".rstrip("0") if own + leaving else time[1]

    def _from_unix_time(self, number: float, pinned: datetime, leaving: int) -> float:
        """In seconds or milliseconds. A number counts as that if it is within two years of the pinned time."""
        for per_second in (1, 1000):
            lowest, highest = ((pinned.timestamp() + side * _TWO_YEARS) * per_second for side in (-1, 1))
            if lowest < number < highest:
                added = round((number / per_second - pinned.timestamp()) % 1 * 1_000_000)
                if self._is_added(added):
                    whole = round(number - (added - leaving) * per_second / 1_000_000, 6)
                    return whole if whole % 1 else int(whole)
        return number
