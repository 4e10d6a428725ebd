"""report.html: hands each frame's activity and each event to the page."""

from ...core.result import Result
from ...media.recording import Frame
from ..events import Event
from ..pages.former.report import Report
from ..result_folder import Record
from .writer import Writer


class ReportPage(Writer):
    def start(self) -> None:
        self._report = Report()

    def add_frame(self, frame: Frame, result: Result | None, duration_s: float) -> None:
        fraction = result.metrics['foreground_fraction'] if result and result.metrics['valid'] else None
        self._report.timeline.add(frame.offset_s, duration_s, fraction)

    def add_event(self, event: Event) -> None:
        self._report.add_event(event)

    def finish(self, record: Record) -> None:
        self._report.write(self.path, self.run.input.name, record)
