"""Trains the model in the package. Labelled photographs and two pretrained networks go in; an ONNX model comes out.

The student sees each scene in other water. It learns the true labels, together with the features by which the teacher
describes the clear photograph. Last, it is rounded to 8 bits and learns to bear that.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import nn
from torch.nn import functional

from ...core.types import Image
from ...methods.network.feeding import free_size
from ...methods.network.settings import USUAL_SIZE
from .descent import Descent, class_loss, progress, resized
from .export import to_onnx
from .layout import ENCODER, FEATURES, OUTPUT, WIDTHS
from .scenes import Scenes
from .student import Student
from .teacher import FEATURE_COUNT, features_of
from .water import varied

_ENCODER_RATE, _DECODER_RATE, _ROUNDED_RATE, _WEIGHT_DECAY = 5e-4, 2e-3, 1e-4, 0.03
_FEATURE_WEIGHT = 2.0
# The height and width of scenes, and their zoom. Small ones teach most for their cost, and the last steps take large
# ones, so that the student is used to what it will be shown.
_SMALL, _LARGE, _SMALL_SHARE = ((128, 160), 0.62), ((192, 256), 0.9), 0.75
# Of the plan's steps, and of its time.
_ROUNDED_STEP_SHARE, _ROUNDED_TIME_SHARE = 0.005, 0.02
_CHECKPOINT_S = 180
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    seconds: float
    """If the steps would take longer than this, the schedule is run through in fewer."""
    hold_out: int
    """Every photograph whose number is a multiple of this is kept for scoring, or none if it is 0."""
    seed: int


class Distillation:
    """A checkpoint beside `out` lets a run that was stopped go on. It is removed at the end."""

    def __init__(self, photographs: Sequence[Image], teacher: Any, student: Student, plan: Plan, out: Path) -> None:
        self._began, self._plan, self._out = time.monotonic(), plan, out
        self._device = torch.device('cuda' if torch.cuda.is_available() else 'cpu')
        learned = [each for number, each in enumerate(photographs) if not plan.hold_out or number % plan.hold_out]
        self._held_out = photographs[:: plan.hold_out] if plan.hold_out else []
        # It turns the student's features into the teacher's, and is not shipped.
        self._describe = nn.Sequential(nn.Conv2d(WIDTHS[FEATURES], 256, 1), nn.GELU(), nn.Conv2d(256, FEATURE_COUNT, 1))
        self._student, self._networks = student, nn.ModuleList([student, self._describe]).to(self._device)
        self._checkpoint = out.with_name(f'{out.name}.checkpoint')
        out.parent.mkdir(parents=True, exist_ok=True)
        if self._checkpoint.exists():
            weights, self._features, self._done = torch.load(self._checkpoint, self._device)
            if len(self._features) != len(learned):
                raise ValueError(f'{self._checkpoint} is of a run on other photographs. Remove it to start anew.')
            self._networks.load_state_dict(weights)
            _log.info('Going on from %s', self._checkpoint)
        else:
            _log.info('The teacher looks at %d photographs', len(learned))
            self._features = features_of(learned, teacher, self._device)
            self._save(0)
        self._scenes = Scenes(learned, self._features, plan.seed)

    def run(self) -> None:
        self._train()
        self._student.quantise(varied(self._scenes.batch(self._plan.batch, *_LARGE).pictures))
        self._score('Rounded to 8 bits')
        descent = Descent(torch.optim.Adam(self._networks.parameters(), _ROUNDED_RATE))
        for done in progress(round(_ROUNDED_STEP_SHARE * self._plan.steps), self._began + self._plan.seconds):
            descent.step(self._loss(*_LARGE), done)
        self._score('Trained in 8 bits')
        self._out.write_bytes(to_onnx(self._student))
        self._checkpoint.unlink()

    def _train(self) -> None:
        layers = self._student.layers
        encoder = [each for step in ENCODER if step.name in layers for each in layers[step.name].parameters()]
        decoder = [each for each in self._networks.parameters() if all(each is not one for one in encoder)]
        groups = [{'params': encoder, 'lr': _ENCODER_RATE}, {'params': decoder, 'lr': _DECODER_RATE}]
        descent = Descent(torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True))
        deadline = self._began + (1 - _ROUNDED_TIME_SHARE) * self._plan.seconds
        saved, count = time.monotonic(), 0
        for count, done in enumerate(progress(self._plan.steps, deadline, self._done), 1):
            self._student.train().freeze_filters()
            descent.step(self._loss(*(_SMALL if done < _SMALL_SHARE else _LARGE)), done)
            if time.monotonic() - saved > _CHECKPOINT_S:
                self._save(done)
                self._score(f'At {done:.0%}, after {count} steps')
                saved = time.monotonic()
        self._save(1)
        self._score(f'Trained, after {count} steps')

    def _loss(self, size: tuple[int, int], zoom: float) -> torch.Tensor:
        batch = self._scenes.batch(self._plan.batch, size, zoom)
        planes = self._student.all_planes(varied(batch.pictures))
        unlike = 1 - functional.cosine_similarity(self._describe(planes[FEATURES]), batch.features)
        shares = functional.avg_pool2d(batch.shares, 2)
        return class_loss(planes[OUTPUT], shares) + _FEATURE_WEIGHT * (unlike * batch.described).mean()

    def _save(self, done: float) -> None:
        self._done, partial = done, self._checkpoint.with_suffix('.partial')
        torch.save((self._networks.state_dict(), self._features, done), partial)
        partial.replace(self._checkpoint)

    @torch.no_grad()
    def _score(self, stage: str) -> None:
        both = either = 0.0
        for photograph in self._held_out:
            shown = cv2.resize(photograph, free_size(photograph.shape[0], photograph.shape[1], USUAL_SIZE))
            planes = torch.from_numpy(shown).to(self._device).permute(2, 0, 1)[None] / 255
            found = resized(self._student.eval()(planes[:, :3]), planes).softmax(1)[:, -1] > 0.5
            animal = planes[:, -1] > 0.5
            both, either = (
                both + float((found & animal).float().mean()),
                either + float((found | animal).float().mean()),
            )
        score = (
            f": the animals' IoU on {len(self._held_out)} held-out photographs is {both / either:.3f}" if either else ''
        )
        _log.info('%s%s', stage, score)
