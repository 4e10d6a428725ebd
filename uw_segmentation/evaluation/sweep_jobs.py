"""A sweep goes in, and its jobs come out, each with the key under which its scores are stored.

A key stands for everything that decides the scores. Files count by their content, so a sweep may move with its data.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..core.parameters import declared, retired
from ..media.discovery import WALLFLOWER_TRUTH, Input, find_inputs
from ..runs.identity import describe_input, listing
from ..runs.settings import READING, SegmentationConfig
from .cases import Case
from .sweep_file import Sweep

_KEY_DIGITS = 16
# Version 0.1.0 made its keys from the values of these. Those added since must not change them.
_PARAMETERS_OF_0_1_0 = """
    alpha beta blink_feedback camera_motion canny_high canny_low cast_threshold clahe_limit clahe_tiles clear_ghosts
    closing color color_max_gain color_prior color_smoothing decision fast_start frame_rate histogram_radius ignore_mask
    initial_variance judge k lighting max_gap max_roughness min_area min_eccentricity min_hue_membership mrf_iterations
    mrf_penalty mrf_window n2cut_sweeps overall_alpha preset relearn rest_time seed small_objects spatial
    spatial_feedback steadiness texture threads threshold trim_outline water_hue working_size
    topic start end stride sequence bit_depth rotate
""".split()  # noqa: SIM905
_MIN_AREA_OF_0_1_0 = 16


@dataclass(frozen=True)
class Job:
    """One candidate on one input."""

    config: SegmentationConfig
    case: Case
    boundary: bool
    """Whether `boundary_f` is computed."""
    key: str


def jobs_of(sweep: Sweep) -> list[Job]:
    """Candidate by candidate, each on every input in turn."""
    boundary, content_of, jobs = 'boundary_f' in sweep.measures, cache(_content), []
    for candidate in sweep.candidates:
        digests = None
        for case, reading in sweep.cases:
            # One thread, unless the file says otherwise, so that times do not depend on how many jobs run at once.
            config = SegmentationConfig.from_parameters(candidate.method, {'threads': 1} | reading | candidate.values)
            digests = digests or config.file_digests()
            key = _key(config.method, config.parameters | digests, content_of(case), boundary)
            jobs.append(Job(config, case, boundary, key))
    return jobs


def has_changed_since_0_1_0(job: Job) -> bool:
    """Whether its method has lost parameters, or it uses Chen's correction or judge, which that version misread."""
    values = job.config.parameters
    uses_chens_judge = job.config.method == 'conventional_kmeans' or values.get('judge') == 'paper'
    is_corrected_for_chen = values['color'] == 'paper' or (uses_chens_judge and values['color'] != 'none')
    return is_corrected_for_chen or bool(retired(type(job.config.settings)))


def keys_of_0_1_0(jobs: list[Job]) -> list[str]:
    """The keys that version 0.1.0 gave these jobs, from the paths, sizes and dates of their files."""

    @cache
    def source_of(case: Case) -> list[object]:
        return [str(case.input.path), case.truth, case.truth_topic, *map(listing, _input_and_truth(case))]

    keys = []
    for job in jobs:
        declarations = declared(type(job.config.settings)) | READING
        parameters = {
            name: value
            for name, value in job.config.parameters.items()
            if name in _PARAMETERS_OF_0_1_0 or value != declarations[name].default
        }
        parameters['min_area'] = parameters['min_area'] or _MIN_AREA_OF_0_1_0  # it changes no mask
        keys.append(_key(job.config.method, parameters, job.config.file_digests(), source_of(job.case), job.boundary))
    return keys


def _input_and_truth(case: Case) -> list[Input]:
    return [case.input, *(find_inputs([case.truth])[:1] if case.truth else [])]


def _content(case: Case) -> str:
    facts: list[object] = [case.truth_topic]
    for input in _input_and_truth(case):
        # Images pair with their masks by name. A truth that is a topic has no content, and goes by its name.
        names = [file.name for file in input.files] if input.kind == 'images' else []
        facts.append([describe_input(input)['content'] or str(input.path if input.files else case.truth), names])
    if case.truth and case.input.kind == 'images' and Path(case.truth) == case.input.path:
        # Wallflower keeps its truth among the frames, where it is no part of the recording.
        masks = tuple(
            file for file in sorted(case.input.path.iterdir()) if file.name.lower().startswith(WALLFLOWER_TRUTH)
        )
        facts.append([describe_input(Input('images', case.input.path, masks))['content'], [one.name for one in masks]])
    return _key(*facts)


def _key(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:_KEY_DIGITS]
