"""Starts the installed executables, and talks to them over DDS. Every wait is on a condition."""

import itertools
import os
import subprocess
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from uw_segmentation.ros.messages import header_and_format, header_at, raw_message, stamp_ns, values_of
from uw_segmentation.ros.plans import NodePlan
from uw_segmentation.ros.processes import running

PATIENCE_S = 60
PERIOD_NS = 40_000_000


def pixels(message):
    return np.array(message.data, np.uint8).reshape(message.height, message.width, -1).squeeze()


def picture(left=None, size=(120, 160)):
    """Textured ground, with a bright square at `left`."""
    image = np.random.default_rng(0).integers(60, 110, (*size, 3), dtype=np.uint8)
    if left is not None:
        image[20:50, left : left + 30] = (20, 200, 250)
    return image


class Rig:
    def __init__(self, namespace, folder, stack):
        self.namespace, self.folder, self._stack = namespace, folder, stack
        self.node = Node('rig', namespace=namespace, start_parameter_services=False)
        stack.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._clients = {}
        self._logs = {}

    def start(self, name, parameters=None, remappings=None, namespace='', environment=None):
        log, options = self._logging(name, environment)
        plan = NodePlan(f'{name}_node', name, parameters or {}, remappings or {})
        process = self._stack.enter_context(running(plan, self.namespace + namespace, 'info', **options))
        self._logs[process] = log
        return process

    def run(self, command):
        """Start any program, until the test ends."""
        log, options = self._logging('program')
        process = self._stack.enter_context(subprocess.Popen(command, **options))
        self._stack.callback(process.terminate)
        self._logs[process] = log
        return process

    def _logging(self, name, environment=None):
        log = self.folder / f'{name}{len(self._logs)}.log'
        options = {'stdout': self._stack.enter_context(log.open('w')), 'stderr': subprocess.STDOUT}
        return log, options | {'env': os.environ | {'PYTHONUNBUFFERED': '1'} | (environment or {})}

    def log(self, process):
        return self._logs[process].read_text()

    def until(self, condition, meanwhile=None):
        """Return the condition's first true value. `meanwhile` is repeated, for what discovery may lose."""
        deadline, repeated = time.monotonic() + PATIENCE_S, 0.0
        while not (value := condition()):
            assert time.monotonic() < deadline, '\n'.join(['Waited in vain.', *map(self.log, self._logs)])
            if meanwhile and time.monotonic() - repeated > 0.1:
                repeated = time.monotonic()
                meanwhile()
            self._executor.spin_once(0.02)
        return value

    def exit_status(self, process):
        self.until(lambda: process.poll() is not None)
        return process.returncode

    def listen(self, topic, kind=DiagnosticArray):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 1000)
        return heard

    def publisher(self, topic='image_raw', kind=Image, reliable=True):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        return self.node.create_publisher(kind, topic, QoSProfile(depth=20, reliability=policy))

    def call(self, service, kind, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        self.until(self._clients[service].service_is_ready)
        futures = []  # a server that has not yet discovered this client drops its reply

        def ask():
            futures.append((time.monotonic(), self._clients[service].call_async(kind.Request(**fields))))

        ask()
        answered = self.until(
            lambda: [future for _, future in futures if future.done()],
            meanwhile=lambda: time.monotonic() - futures[-1][0] > 5 and ask(),
        )
        return answered[0].result()


class Camera:
    """A camera in front of one node."""

    def __init__(self, rig, name, process=None, image_topic='mask', namespace=''):
        self.rig, self.name, self.process = rig, namespace + name, process
        self.publisher = rig.publisher(namespace + 'image_raw')
        self.images, self.answers = rig.listen(f'{self.name}/{image_topic}', Image), rig.listen(f'{self.name}/metrics')
        self._diagnostics = rig.listen('/diagnostics')
        self._stamps = itertools.count(10**18, PERIOD_NS)

    def message(self, image):
        return raw_message(image, header_at(next(self._stamps), 'camera_optical'))

    def connect(self, *also_heard, message=None):
        """Send frames until every output has come through, then start afresh."""
        outputs = (self.images, self.answers, *also_heard)
        for heard in outputs:
            heard.clear()
        message = message or self.message
        self.rig.until(lambda: all(outputs), meanwhile=lambda: self.publisher.publish(message(picture())))
        self.show(message(picture()))
        assert self.rig.call(f'{self.name}/reset', Trigger).success
        return self

    def send(self, message):
        """Publish a message, and return the status that answers it."""
        self.answers.clear()
        self.publisher.publish(message)
        return self.rig.until(lambda: self.about(message, self.answers))[0].status[0]

    def show(self, shown):
        """Publish an array or a message, and return the node's image and metrics."""
        message = self.message(shown) if isinstance(shown, np.ndarray) else shown
        self.images.clear()
        self.send(message)
        image = self.rig.until(lambda: self.about(message, self.images))[0]
        return pixels(image), values_of(self.about(message, self.answers)[0])

    @staticmethod
    def about(message, heard):
        return [each for each in heard if each.header == header_and_format(message)[0]]

    def learn(self):
        """Show the bare ground until the node calls its masks valid."""
        self.rig.until(lambda: self.show(picture())[1]['valid'])
        for _ in range(20):
            self.show(picture())

    def diagnosis(self, accept, meanwhile=None):
        """The next status on /diagnostics for which `accept(text, values)` holds."""
        self._diagnostics.clear()
        name = f'{self.rig.namespace[1:]}/{self.name}'

        def accepted():
            ours = [each for each in self._diagnostics if each.status[0].name == name]
            return [each for each in ours if accept(each.status[0].message, values_of(each))]

        message = self.rig.until(accepted, meanwhile)[0]
        return message.status[0], values_of(message)

    def set(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        service = f'{self.name}/set_parameters_atomically'
        return self.rig.call(service, SetParametersAtomically, parameters=parameters).result

    def get(self, name):
        reply = self.rig.call(f'{self.name}/get_parameters', GetParameters, names=[name])
        return parameter_value_to_python(reply.values[0])


def stamps(messages):
    return [stamp_ns(message.header) for message in messages]
