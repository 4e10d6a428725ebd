"""The start of a scene. Each frame's duration goes in; whether too little has been seen to trust a mask comes out."""

_LEAST_SECONDS, _LEAST_FRAMES = 0.25, 4


class LearningPeriod:
    def __init__(self, over: bool = False) -> None:
        self._seconds, self.frames = (_LEAST_SECONDS, _LEAST_FRAMES) if over else (0.0, 0)

    def advance(self, dt: float) -> None:
        self._seconds, self.frames = self._seconds + dt, self.frames + 1

    @property
    def running(self) -> bool:
        return self._seconds < _LEAST_SECONDS or self.frames < _LEAST_FRAMES
