"""`evaluation_node`. Masks and truth go in, paired by stamp; each frame's scores and the running ones come out."""

from collections import deque
from dataclasses import asdict
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_srvs.srv import Trigger

from ...evaluation.labels import to_labels
from ...evaluation.tally import Tally
from ...media.images import Decoder
from ...media.settings import DecodeSettings
from ..messages import METRICS_DEPTH, ImageMessage, decoded, stamp_ns, status_message
from ..settings import EvaluationSettings
from .base import LOG_INTERVAL_S, BaseNode
from .feed import Feed
from .score_table import SCORE_COLUMNS, GrowingTable

# How many messages wait for their partner. With sparse truth most masks never get one.
_MOST_WAITING = 64


class EvaluationNode(BaseNode):
    def run(self) -> None:
        settings = self.declare_settings(EvaluationSettings)
        self._table = GrowingTable(settings.csv, SCORE_COLUMNS) if settings.csv else None
        self._tally = Tally()
        self._waiting: dict[str, deque[ImageMessage]] = {
            topic: deque(maxlen=_MOST_WAITING) for topic in ('mask', 'truth')
        }
        self._metrics = self.create_publisher(DiagnosticArray, '~/metrics', METRICS_DEPTH)
        self.create_service(Trigger, '~/reset', self._reset)
        self._feeds = [Feed(self, topic, partial(self._receive, topic), _MOST_WAITING) for topic in self._waiting]
        self.tick()
        while True:
            self.spin_once()

    def tick(self) -> None:
        for feed in self._feeds:
            feed.follow()

    def _receive(self, topic: str, message: ImageMessage) -> None:
        others = self._waiting['truth' if topic == 'mask' else 'mask']
        stamps = [stamp_ns(other.header) for other in others]
        if stamp_ns(message.header) not in stamps:
            self._waiting[topic].append(message)
            return
        place = stamps.index(stamp_ns(message.header))
        partner = others[place]
        del others[place]
        mask, truth = (message, partner) if topic == 'mask' else (partner, message)
        try:
            values, text, level = self._score(mask, truth), '', DiagnosticStatus.OK
        except ValueError as error:
            values, text, level = {'skipped': 1}, str(error), DiagnosticStatus.ERROR
            self.get_logger().error(text, throttle_duration_sec=LOG_INTERVAL_S)
        self._metrics.publish(status_message(mask.header, self.get_name(), values, text, level))

    def _score(self, mask: ImageMessage, truth: ImageMessage) -> dict[str, float]:
        found, labels = (
            to_labels(decoded(message, Decoder(DecodeSettings())), lossy='jp' in getattr(message, 'format', ''))
            for message in (mask, truth)
        )
        counts = self._tally.add(found, labels)
        if (scores := counts.scores()) and self._table:  # the truth may leave a whole frame unscored
            self._table.add({'stamp_ns': stamp_ns(mask.header)} | asdict(counts) | scores)
        running = {f'running_{name}': value for name, value in self._tally.pooled_scores().items()}
        return scores | running | {'scored_frames': self._tally.scored_frames}

    def _reset(self, _request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._tally = Tally()
        response.success, response.message = True, 'The running scores start afresh.'
        return response
