"""results.mcap: the mask and metrics topics that the method's node would publish, for Foxglove."""

from typing import Any

import mcap.writer
import numpy as np
from rosbags.typesys import Stores, get_typestore

from ...media.source import SECOND_NS
from ...methods.registry import node_name
from .writer import Segmented, Writer

_STATUS_OK = 0


class ResultsBag(Writer):
    def start(self) -> None:
        self._node = node_name(self.run.config.method)
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._channels: dict[str, int] = {}
        self._bag = mcap.writer.Writer(self.enter_context(self.path.open('wb')))
        self._bag.start('ros2', 'uw_segmentation')

    def add(self, segmented: Segmented) -> None:
        frame, result = segmented.frame, segmented.result
        if result is None:
            return
        new, (height, width) = self._message, result.mask.shape
        stamp = new('builtin_interfaces/Time', *divmod(frame.stamp_ns, SECOND_NS))
        header = new('std_msgs/Header', stamp, frame.frame_id)
        values = [new('diagnostic_msgs/KeyValue', name, str(value)) for name, value in result.metrics.items()]
        status = new('diagnostic_msgs/DiagnosticStatus', _STATUS_OK, self._node, '', '', values)
        messages = {
            'mask': new('sensor_msgs/Image', header, height, width, 'mono8', False, width, np.ravel(result.mask)),
            'metrics': new('diagnostic_msgs/DiagnosticArray', header, [status]),
            'foreground_fraction': new('std_msgs/Float64', result.metrics['foreground_fraction']),
        }
        for topic, message in messages.items():
            self._publish(topic, message, max(0, frame.stamp_ns))

    def finish(self) -> None:
        self._bag.finish()

    def _message(self, kind: str, *fields: Any) -> Any:
        return self._store.types[kind.replace('/', '/msg/')](*fields)

    def _publish(self, topic: str, message: Any, time_ns: int) -> None:
        kind = message.__msgtype__
        if topic not in self._channels:
            definition = self._store.generate_msgdef(kind, ros_version=2)[0].encode()
            schema = self._bag.register_schema(kind, 'ros2msg', definition)
            metadata = {'offered_qos_profiles': ''}
            self._channels[topic] = self._bag.register_channel(f'/{self._node}/{topic}', 'cdr', schema, metadata)
        self._bag.add_message(self._channels[topic], time_ns, bytes(self._store.serialize_cdr(message, kind)), time_ns)
