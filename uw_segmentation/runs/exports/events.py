"""events.csv: a row for each event."""

from ..events import COLUMNS, Event
from ..files import table
from .writer import Writer


class EventsTable(Writer):
    def start(self) -> None:
        self._append = self.enter_context(table(self.path, COLUMNS))

    def add_event(self, event: Event) -> None:
        self._append([event.row().values()])
