import numpy as np
import pytest

from uw_segmentation.media.bitstream import _Bits, _reference_set, header_reader


def bits_of(text):
    digits = text.replace(' ', '').ljust(64, '0')
    return _Bits(int(digits, 2).to_bytes(8, 'big'))


def test_exp_golomb_codes():
    bits = bits_of('1 010 011 00100 0001000 010 011 00101 101')
    assert [bits.unsigned() for _ in range(5)] == [0, 1, 2, 3, 7]
    assert [*(bits.signed() for _ in range(3)), bits.fixed(3)] == [1, -1, -2, 5]
    with pytest.raises(ValueError, match='negative shift'):
        bits.unsigned()


def test_a_reference_list_derived_from_another():
    """Picture 8 refers to 0, -2, -4 and -8. Picture 4 then uses 0 and 8, and only keeps -2."""
    first = _reference_set(bits_of('00101 1  0001000 1  010 1  010 1  00100 1'), [], in_slice=False)
    assert first == [(-8, True), (-10, True), (-12, True), (-16, True)]
    derived = [(-4, True), (-6, False), (4, True)]
    assert _reference_set(bits_of('1  0 00100  1 01 00 00 1'), [first], in_slice=False) == derived
    assert _reference_set(bits_of('1 010  0 00100  1 01 00 00 1'), [first, []], in_slice=True) == derived


@pytest.mark.parametrize(('codec', 'units'), [('h264', [0x67, 0x68, 0x06, 0x41]), ('hevc', [0x42, 0x44, 0x4E, 0x02])])
def test_noise_is_survived_and_does_not_pass_for_parameter_sets(codec, units):
    random = np.random.default_rng(0)
    for _ in range(300):
        packet = b''.join(b'\0\0\1' + bytes([unit, 1]) + random.bytes(random.integers(60)) for unit in units)
        assert not header_reader(codec, None).read(packet).only_parameters
        header_reader(codec, b'\1' + random.bytes(random.integers(60))).read(packet)
