"""Reads run folders of every version. A folder goes in, and its tables come out as arrays, with no recording needed."""

from .run import Moment, StoredRun, find_runs
from .tables import Frames, Picture, Sightings
from .unjudged import Unjudged
from .videos import Video

__all__ = ['Frames', 'Moment', 'Picture', 'Sightings', 'StoredRun', 'Unjudged', 'Video', 'find_runs']
