"""Notes on what a folder's migrations had skipped or replaced. A dump repeats itself, so each is said once."""

_PLACES_SHOWN = 5


class Notes:
    """Messages, each with the places that it applies to."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def add(self, message: str, file: str | None = None, line: int | None = None) -> None:
        places = self._places.setdefault(message, {})
        if file:
            places[f"{file}:{line}" if line else file] = None

    def lines(self) -> list[str]:
        return [f"{message}{_listed(list(places))}" for message, places in self._places.items()]


def _listed(places: list[str]) -> str:
    more = f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
    return f" ({', '.join(places[:_PLACES_SHOWN])}{more})" if places else ""
