"""Fetches the two pretrained encoders, both under the Apache-2.0 licence. Only this module imports timm."""

from pathlib import Path
from typing import Any

import timm

from .student import Student
from .teacher import SIZE

_TEACHER, _STUDENT = 'vit_small_patch14_dinov2.lvd142m', 'mobilenetv4_conv_small.e2400_r224_in1k'


def new_teacher(folder: Path | None) -> Any:
    return _encoder(_TEACHER, folder, img_size=SIZE)


def new_student(folder: Path | None) -> Student:
    student = Student()
    student.start_from(_encoder(_STUDENT, folder).state_dict())
    return student


def _encoder(name: str, folder: Path | None, **options: Any) -> Any:
    """From `folder`, or else from Hugging Face."""
    source = {'file': str(folder / f'{name}.safetensors')} if folder else None
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)
