"""The outputs of a run. Importing this loads none of their libraries.

To add one, write a module here with a `Writer`, and give it a line in `EXPORTS`. Its option, its place in run.json,
and its protection from being overwritten or taken for a recording all follow from that line.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .writer import Writer


@dataclass(frozen=True)
class Export:
    name: str
    """Of its file or folder."""
    writer: str = ''
    """As `module:Class`, for one that is written while segmenting. `deriving` writes the others afterwards."""
    option: str = ''
    """The flag that asks for it. Without one, every run writes it."""
    help: str = ''
    needs_color: bool = False
    """Whether its writer reads `Frame.image`. A run spares itself the conversion of video unless one does."""

    def load(self) -> 'type[Writer]':
        module, _, class_name = self.writer.partition(':')
        writer: type[Writer] = getattr(import_module(f'.{module}', __name__), class_name)
        return writer


EXPORTS = (
    Export('frames.csv', 'frames:FramesTable'),
    Export('objects.csv', 'objects:ObjectsTable'),
    Export('sightings.csv', 'sightings:SightingsTable'),
    Export('sensors.csv', 'sensors:SensorsTable'),
    Export('pictures', 'pictures:Pictures'),
    Export('events.csv'),
    Export('tracks.csv'),
    Export('report.html'),
    Export('overview.json'),
    Export('clips', option='clips', help='Write clips/, with a video of each event.'),
    Export('crops', option='crops', help="Write crops/, with each animal's best view at full resolution."),
    Export('masks', 'masks:MaskFiles', 'masks', 'Write masks/, with a PNG for each frame.'),
    Export('overlay.mp4', 'overlay:Overlay', 'overlay', 'Write overlay.mp4, with each track outlined.', True),
    Export('results.mcap', 'bag:ResultsBag', 'mcap', "Write results.mcap, with the nodes' mask and metrics topics."),
)
DERIVED = tuple(export.name for export in EXPORTS if not export.writer)
"""The outputs that can be written again without segmenting."""
EXCERPTS = tuple(export.option for export in EXPORTS if export.option and not export.writer)
"""Those of them that are cut from the recording. Each has the name of its option."""


def chosen_exports(parameters: Mapping[str, Any]) -> list[Export]:
    return [export for export in EXPORTS if not export.option or parameters.get(export.option)]


def output_names(parameters: Mapping[str, Any]) -> list[str]:
    """What a run with these parameters writes, besides its run.json."""
    return [export.name for export in chosen_exports(parameters)]
