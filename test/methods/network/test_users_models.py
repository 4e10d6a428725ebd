import numpy as np
import pytest
from onnx import helper
from onnx_models import color_model, red_disc, save

import uw_segmentation as uw
from uw_segmentation.runs.settings import SegmentationConfig

PICTURE, DISC = red_disc()
SQUARE = (PICTURE[..., 0] == 240) * np.uint8(255)


def overlap(mask, truth):
    return np.count_nonzero(mask & truth) / np.count_nonzero(mask | truth)


def mask_of(model, picture=PICTURE, **parameters):
    return uw.create('network', model=model, threads=1, **parameters).process(picture).mask


@pytest.fixture
def file(tmp_path):
    return tmp_path / 'mine.onnx'


@pytest.mark.parametrize('element', ['float', 'half', 'uint8'])
@pytest.mark.parametrize(
    'shape',
    [
        (1, 3, 'h', 'w'),
        ('n', 'h', 'w', 3),
        (1, 3, 96, 96),
        (1, 90, 130, 3),
        (3, 'h', 'w'),
        (1, 3, 128, 'w'),
        (None,) * 4,
    ],
)
def test_every_layout_of_input_is_fed(file, shape, element):
    assert overlap(mask_of(color_model(file, shape, element), classes=1), DISC) > 0.95


@pytest.mark.parametrize('output_last', [False, True])
@pytest.mark.parametrize('shape', [(1, 3, 'h', 'w'), (1, 128, 128, 3)])
@pytest.mark.parametrize(
    'gives', ['scores', 'softmax', 'log_softmax', 'indices', 'float indices', 'logit', 'probability']
)
def test_every_kind_of_output_is_read(file, gives, shape, output_last):
    model = color_model(file, shape, gives=gives, output_last=output_last, stride=2)
    one_plane = gives in ('logit', 'probability')
    assert overlap(mask_of(model), DISC if one_plane else DISC | SQUARE) > 0.93
    assert overlap(mask_of(model, classes=0), ~DISC if one_plane else ~(DISC | SQUARE)) > 0.97


@pytest.mark.parametrize('classes', [2, '2', [2], np.array([2]), 'blue', "['blue']"])
def test_classes_are_chosen_by_number_or_name(file, classes):
    model = color_model(file, metadata={'class_names': 'green, red, blue'})
    assert overlap(mask_of(model, classes=classes), SQUARE) > 0.95


@pytest.mark.parametrize('gives', ['logit', 'probability', 'scores', 'softmax'])
def test_confidence_is_the_models_probability_and_threshold_cuts_it(file, gives):
    model = color_model(file, gives=gives, rows=[[0, 0, 0, 0], [0, 0, 0, np.log(3) / 20]])
    segmenter = uw.create('network', model=model)
    assert segmenter.process(PICTURE).mask.all()
    assert segmenter.confidence() == pytest.approx(0.75, abs=0.01)
    assert not mask_of(model, threshold=0.8).any()


def test_logits_that_look_like_probabilities_can_be_declared(file):
    model = color_model(file, gives='logit', rows=[[0, 0, 0, 0], [0, 0, 0, 0.01]])
    assert not mask_of(model).any()
    assert mask_of(model, output_kind='logits').all()


@pytest.mark.parametrize(
    ('parameters', 'expected'),
    [
        ({}, 200 / 255),
        ({'channel_order': 'bgr'}, 60 / 255),
        ({'input_mean': [0.485, 0.456, 0.406], 'input_std': '0.229, 0.224, 0.225'}, (200 / 255 - 0.485) / 0.229),
        ({'input_range': 255, 'input_mean': 127.5, 'input_std': 127.5}, 200 / 127.5 - 1),
    ],
)
def test_the_model_gets_the_values_that_the_parameters_describe(file, parameters, expected):
    model = color_model(file, gives='logit', rows=[[0, 0, 0, 0], [1 / 20, 0, 0, 0]])  # its first channel
    segmenter = uw.create('network', model=model, output_kind='logits', **parameters)
    segmenter.process(PICTURE)
    confidence = segmenter.confidence()[120, 106]
    assert np.log(confidence / (1 - confidence)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize('shape', [(1, 1, 'h', 'w'), (1, 64, 64, 1)])
def test_a_grey_model_takes_colour_and_mono_frames(file, shape):
    model, frame = color_model(file, shape, gives='logit', rows=[[0, 0.5], [1, 0]]), DISC // 2 + 60
    assert overlap(mask_of(model, frame), DISC) > 0.93
    assert overlap(mask_of(model, np.dstack([frame] * 3)), DISC) > 0.93


def test_a_large_model_is_shown_the_detail_that_it_was_made_for(file):
    picture = np.full((1080, 1920, 3), (60, 160, 40), np.uint8)
    picture[:, 600:602] = 60, 40, 200
    assert mask_of(color_model(file, (1, 3, 540, 960)), picture)[:, 600:602].all()
    assert mask_of(color_model(file), picture, working_size=960)[:, 600:602].all()


def test_weights_in_a_second_file_are_read_and_known_to_a_run(file):
    def digests(**options):
        color_model(file, save_as_external_data=True, location='mine.onnx.data', size_threshold=0, **options)
        return SegmentationConfig.of('network', {'model': file}).file_digests()

    first = digests()
    assert overlap(mask_of(file, classes=1), DISC) > 0.95
    file.with_name('mine.onnx.data').unlink()
    second = digests(rows=[[0, 2, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]])
    assert first['model'] == second['model']
    assert first != second


def test_a_running_segmenter_takes_another_model_and_keeps_its_own_on_an_error(file):
    segmenter = uw.create('network')
    segmenter.configure(model=color_model(file), classes=1)
    with pytest.raises(ValueError, match='classes 0 to 2'):
        segmenter.configure(classes=3)
    assert overlap(segmenter.process(PICTURE).mask, DISC) > 0.95


def test_values_that_are_not_numbers_are_background(file):
    segmenter = uw.create('network', model=color_model(file, rows=[[0, 0, 0, 0], [0, 0, 0, np.nan]]))
    assert not segmenter.process(PICTURE).mask.any()
    assert np.isfinite(segmenter.confidence()).all()


@pytest.mark.parametrize(
    ('model', 'parameters', 'complaint'),
    [
        ({'shape': (8, 3, 64, 64)}, {}, 'takes batches of 8'),
        ({'shape': (1, 4, 64, 64), 'rows': [[0] * 5] * 2}, {}, 'takes 1×4×64×64, but a picture is'),
        ({'element': 'int'}, {}, r'takes a tensor\(int64\)'),
        ({'element': 'uint8'}, {'input_mean': 0.5}, 'takes bytes'),
        ({'shape': (1, 3, 64, 64), 'stride': 64}, {}, 'gives 1×3×1×1 .* no map'),
        ({}, {'input_mean': '1,2'}, 'one number or three as input_mean'),
        ({}, {'input_std': 'wide'}, 'one number or three as input_std'),
        ({}, {'input_std': 0}, 'above 0'),
        ({}, {'input_mean': '123.7,116.3,103.5'}, 'Set input_range to 255'),
        ({}, {'classes': 'fish'}, "no class 'fish'. It names none"),
        ({}, {'classes': -1}, "no class '-1'"),
        ({}, {'classes': '0,1,2'}, 'One must be the background'),
        ({}, {'output_name': 'mask'}, "no output 'mask'"),
        ({}, {'output_kind': 'indices'}, 'gives 3 planes'),
        ({}, {'tensorrt': True, 'gpu': False}, 'cannot run through TensorRT'),
        ({'metadata': {'uw_segmentation_format': '2'}}, {}, 'newer version'),
    ],
)
def test_a_model_that_does_not_suit_is_refused_at_once(file, model, parameters, complaint):
    with pytest.raises(ValueError, match=f'The model .*mine.onnx .*{complaint}'):
        uw.create('network', model=color_model(file, **model), **parameters)


@pytest.mark.parametrize(
    ('shape', 'complaint'),
    [((1, -1), 'gives 1×165888 .* no map'), ((1, 6, -1), 'YOLO'), ((1, 3, 64, 64), 'export it with that size')],
)
def test_an_output_that_is_no_map_is_refused(file, shape, complaint):
    nodes = [helper.make_node('Reshape', ['input', 'shape'], ['first']), helper.make_node('Neg', ['input'], ['second'])]
    outputs = dict.fromkeys(('first', 'second'), ('float', None))
    save(file, nodes, {'input': ('float', (1, 3, 'h', 'w'))}, outputs, {'shape': np.array(shape)})
    with pytest.raises(ValueError, match=complaint):
        uw.create('network', model=file)
    if -1 in shape:  # the darkest channel has the highest score
        assert overlap(mask_of(file, output_name='second', classes=1, threshold=0.38), DISC) > 0.95


def test_a_model_with_a_second_input_is_refused(file):
    inputs = dict.fromkeys(('image', 'prompt'), ('float', (1, 3, 8, 8)))
    save(file, [helper.make_node('Add', list(inputs), ['sum'])], inputs, {'sum': ('float', None)})
    with pytest.raises(ValueError, match=r'has 2 inputs.*prompt'):
        uw.create('network', model=file)


@pytest.mark.parametrize(('content', 'complaint'), [(None, 'no file'), (b'', 'as ONNX'), (b'PK\3\4 torch', 'as ONNX')])
def test_a_file_that_is_no_model_is_refused(file, content, complaint):
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(ValueError, match=complaint):
        uw.create('network', model=file)
