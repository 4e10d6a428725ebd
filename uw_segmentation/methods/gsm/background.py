"""The default model's memory: two Gaussians for each pixel, kept in the latest frame's place and light.

A frame goes in, and its comparison with the memory comes out, as planes of bytes for the network. The background
Gaussian learns slowly, and only outside the foreground. The overall one learns quickly, and everywhere. Means are BGR,
where light is a gain for each channel. Distances are taken in brightness and in the red and blue shares of it, which a
shadow leaves alone.
"""

import cv2
import numpy as np

from ...core.kernels import inlined, kernel
from ...core.types import Image
from .edges import EDGE_PLANES, compare_edges
from .lighting import CLIPPED, fit_gains
from .settings import GsmSettings
from .warping import Floats, Warp

# The planes. Each mean has three. A pixel's age is the seconds for which it has been learned, and 0 if never seen.
_MEAN, _OVERALL_MEAN = 0, 3
_BRIGHTNESS_VARIANCE, _SHARE_VARIANCE, _OVERALL_VARIANCE, _AGE, _PLANE_COUNT = range(6, 11)
# What `compare` writes: the frame, the background, their differences, and how far those can be trusted.
(
    _BRIGHTNESS,
    _RED_SHARE,
    _BLUE_SHARE,
    _LEVEL,
    _BACKGROUND_BRIGHTNESS,
    _BRIGHTNESS_CHANGE,
    _RED_CHANGE,
    _BLUE_CHANGE,
    DISTANCE,
    _USUAL_DEVIATION,
    _RECENT_DEVIATION,
    _MATURITY,
    _USUAL_SHARE_DEVIATION,
    _COLOR_CHANGE,
    _FIRST_EDGE_PLANE,
) = range(15)
COMPARISON_PLANES = _FIRST_EDGE_PLANE + EDGE_PLANES

# Brightness weighs blue, green and red as a camera does when it turns to grey.
_LUMA = 0.114, 0.587, 0.299
# Added to each channel, in grey levels, so that a dark pixel's shares are steady.
_HAZE = 10.0
# What a sensor and a codec add to any variance: grey levels, a share of the brightness, and a colour share.
_LEVEL_NOISE, _RELATIVE_NOISE, _SHARE_NOISE = 1.0, 0.015, 0.003
# An outlier widens a Gaussian no more than a pixel at this many variances does.
_OUTLIER_VARIANCES = 16.0
# The first variance of a colour share, as a part of the first variance of brightness.
_INITIAL_SHARE_PART = 0.1
# Young ground learns this much faster than a plain average of its frames would, which flushes out early mistakes.
_YOUNG_SPEED, _FASTEST_RATE = 1.7, 0.5
# Resampling blurs the background, and parallax displaces it, so under a moving camera it never grows older than this.
_OLDEST_WHILE_MOVING_S, _OLDEST_S = 1.0, 100.0
_AGE_AFTER_SWITCH_S, _JUST_SEEN_S = 0.5, 1e-3
# A pixel teaches the background nothing from this probability of foreground on.
HELD_PROBABILITY = 0.4
# The switch needs the means so many overall variances and so many squared grey levels apart, and no recent foreground.
_SWITCH_VARIANCES, _SWITCH_FLOOR, _SWITCH_PROBABILITY = 12.0, 8.0**2, 0.15
# Keeps a long still spell from decaying into denormals, which are slow.
_TINY = 1e-12
_SUMMARY_SAMPLES = 500
# A camera has gone grey, or back, if its colourfulness changes by this factor, to or from below so many grey levels.
_GREY_FACTOR, _GREY_FLOOR = 4.0, 6.0


class Background:
    def __init__(self, height: int, width: int) -> None:
        self._planes = np.zeros((_PLANE_COUNT, height, width), np.float32)
        self._flat = self._planes.reshape(_PLANE_COUNT, -1)
        self._has_unseen = True
        self._colorfulness: float | None = None

    @property
    def green(self) -> Floats:
        """The plane by which the camera is followed: under water, green is the clearest channel."""
        return self._planes[_MEAN + 1]

    @property
    def means(self) -> Floats:
        return self._planes[_MEAN : _MEAN + 3]

    def copy(self) -> 'Background':
        twin = Background(*self.green.shape)
        twin._planes[:] = self._planes
        return twin

    def picture(self) -> Image:
        return cv2.merge(list(self.means.round().clip(0, 255).astype(np.uint8)))

    def move(self, warp: Warp) -> None:
        warp.apply(self._planes[:_OVERALL_MEAN], sharp=True)
        warp.apply(self._planes[_OVERALL_MEAN:])
        warp.clear_new_ground(self._planes[_AGE])
        np.minimum(self._planes[_AGE], _OLDEST_WHILE_MOVING_S, out=self._planes[_AGE])
        self._has_unseen = True

    def forget(self, mask: Image) -> None:
        """Treat the masked ground as never seen."""
        np.copyto(self._planes[_AGE], 0, where=mask > 0)
        self._has_unseen = True

    def seed_unseen(self, colors: Floats, variance: float) -> None:
        """Start both Gaussians from the frame wherever nothing is known."""
        if self._has_unseen:
            _seed(colors.reshape(3, -1), variance, self._flat)
            self._has_unseen = False

    def relight(self, colors: Floats, hidden: Floats) -> None:
        """Bring the means under the frame's light."""
        colorfulness = _colorfulness(colors.reshape(3, -1))
        low, high = sorted((colorfulness, colorfulness if self._colorfulness is None else self._colorfulness))
        self._colorfulness = colorfulness
        if low < _GREY_FLOOR and high > _GREY_FACTOR * max(low, 1):
            # Each mean keeps its brightness, and takes the frame's hue.
            for means in (self.means, self._planes[_OVERALL_MEAN : _OVERALL_MEAN + 3]):
                means[:] = colors + np.tensordot(_LUMA, means - colors, 1)
        _apply_gains(fit_gains(colors, self.means, hidden), colors, self._planes)

    def compare(self, colors: Floats, beta: float, out: Image) -> None:
        """Fill the first `COMPARISON_PLANES` rows of `out`."""
        _compare(colors.reshape(3, -1), self._flat, beta, out)
        compare_edges(colors, self.means, out[_FIRST_EDGE_PLANE:])

    def learn(self, colors: Floats, held: Floats, lately_held: Floats, dt: float, settings: GsmSettings) -> None:
        """`held` is the probability of foreground at or beside each pixel, and `lately_held` its recent average."""
        flat = colors.reshape(3, -1), held.reshape(-1), lately_held.reshape(-1)
        _learn(*flat, dt, *settings.learning_rates(dt), self._flat)

    def absorb(self, mask: Image) -> None:
        """Switch the masked pixels to the overall Gaussian, whatever they show."""
        where = mask > 0
        np.copyto(self.means, self._planes[_OVERALL_MEAN : _OVERALL_MEAN + 3], where=where)
        np.copyto(self._planes[_AGE], _AGE_AFTER_SWITCH_S, where=where)


@inlined
def _brightness(blue: np.float32, green: np.float32, red: np.float32) -> np.float32:
    return np.float32(_LUMA[0]) * blue + np.float32(_LUMA[1]) * green + np.float32(_LUMA[2]) * red


@inlined
def _visible(level: np.float32) -> np.float32:
    """A mean may lie beyond what the sensor can show."""
    return min(max(level, np.float32(0)), np.float32(255))


@inlined
def _features(blue: np.float32, green: np.float32, red: np.float32) -> tuple[np.float32, np.float32, np.float32]:
    """A pixel's brightness, red share and blue share."""
    blue, green, red = _visible(blue), _visible(green), _visible(red)
    share = np.float32(1) / (blue + green + red + np.float32(3 * _HAZE))
    return _brightness(blue, green, red), (red + np.float32(_HAZE)) * share, (blue + np.float32(_HAZE)) * share


@inlined
def _brightness_noise(brightness: np.float32) -> np.float32:
    return np.float32(_LEVEL_NOISE**2) + np.float32(_RELATIVE_NOISE**2) * brightness * brightness


@inlined
def _share_noise(brightness: np.float32) -> np.float32:
    """In the dark, a grey level is a large share."""
    return np.float32(_SHARE_NOISE**2) + (np.float32(_LEVEL_NOISE / 3) / (brightness + np.float32(_HAZE))) ** 2


@inlined
def _signed_byte(value: np.float32, scale: np.float32) -> np.uint8:
    """Fine steps near 0, and half the way to the limit at `scale`."""
    return np.uint8(np.int32(np.float32(128.5) + np.float32(127) * value / (abs(value) + scale)))


@inlined
def _positive_byte(value: np.float32, scale: np.float32) -> np.uint8:
    return np.uint8(np.int32(np.float32(255) * value / (value + scale)))


@kernel
def _colorfulness(colors: Floats) -> float:
    total = count = 0.0
    for i in range(0, colors.shape[1], colors.shape[1] // _SUMMARY_SAMPLES | 1):
        total, count = total + abs(colors[0, i] - colors[1, i]) + abs(colors[2, i] - colors[1, i]), count + 1
    return total / count


@kernel
def _seed(colors: Floats, variance: float, planes: Floats) -> None:
    ages = planes[_AGE]
    for i in range(len(ages)):
        if ages[i] <= 0:
            for channel in range(3):
                planes[_MEAN + channel, i] = planes[_OVERALL_MEAN + channel, i] = colors[channel, i]
            planes[_BRIGHTNESS_VARIANCE, i] = variance * 255**2
            planes[_SHARE_VARIANCE, i] = variance * _INITIAL_SHARE_PART
            planes[_OVERALL_VARIANCE, i], ages[i] = 0, _JUST_SEEN_S


@kernel
def _apply_gains(gains: Floats, colors: Floats, planes: Floats) -> None:
    """Multiply both means by the bilinear enlargement of the gains."""
    _, height, width = colors.shape
    _, rows, columns = gains.shape
    wide = np.empty((rows, width), np.float32)
    for channel in range(3):
        for x in range(width):
            place = min(max((x + 0.5) * columns / width - 0.5, 0.0), columns - 1.0)
            left, right, share = np.uint64(place), np.uint64(min(place + 1, columns - 1)), np.float32(place % 1)
            for row in range(rows):
                wide[row, x] = gains[channel, row, left] + share * (
                    gains[channel, row, right] - gains[channel, row, left]
                )
        for y in range(height):
            place = min(max((y + 0.5) * rows / height - 0.5, 0.0), rows - 1.0)
            upper, lower, share = wide[int(place)], wide[min(int(place) + 1, rows - 1)], np.float32(place % 1)
            means, overall, seen = planes[_MEAN + channel, y], planes[_OVERALL_MEAN + channel, y], colors[channel, y]
            for x in range(width):
                gain, mean = upper[x] + share * (lower[x] - upper[x]), means[x]
                # Ground that was clipped may have been far brighter, so dimmer light need not darken it.
                was_clipped = (mean >= np.float32(CLIPPED)) & (mean <= np.float32(256))
                means[x] = max(mean * gain, min(seen[x], mean) if was_clipped else np.float32(_TINY))
                overall[x] = max(overall[x] * gain, np.float32(_TINY))


@kernel
def _summary(colors: Floats) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """A frame's mean brightness, its deviation, and its mean red and blue shares."""
    sums, count = np.zeros(4, np.float32), np.float32(0)
    for i in range(0, colors.shape[1], colors.shape[1] // _SUMMARY_SAMPLES | 1):
        level, red, blue = _features(colors[0, i], colors[1, i], colors[2, i])
        sums[0], sums[1], sums[2], sums[3] = sums[0] + level, sums[1] + level * level, sums[2] + red, sums[3] + blue
        count += np.float32(1)
    variance = max(sums[1] / count - (sums[0] / count) ** 2, np.float32(0))
    return sums[0] / count, np.float32(np.sqrt(variance)), sums[2] / count, sums[3] / count


@kernel
def _compare(colors: Floats, planes: Floats, beta: float, out: Image) -> None:
    """The scales here are part of the network's inputs: a change to any of them needs a new training."""
    size, means = colors.shape[1], planes[_MEAN:]
    mean_brightness, deviation, mean_red, mean_blue = _summary(colors)
    contrast_scale, share_scale = np.float32(1.5) * deviation + np.float32(6), np.float32(0.1)
    change_scale, threshold = np.float32(0.03), np.float32(np.sqrt(beta))
    # Each loop writes few planes, or the compiler would not vectorise it.
    for i in range(size):
        brightness, red, blue = _features(colors[0, i], colors[1, i], colors[2, i])
        out[_BRIGHTNESS, i] = _signed_byte(brightness - mean_brightness, contrast_scale)
        out[_RED_SHARE, i] = _signed_byte(red - mean_red, share_scale)
        out[_BLUE_SHARE, i] = _signed_byte(blue - mean_blue, share_scale)
        out[_LEVEL, i] = np.uint8(np.int32(max(colors[0, i], colors[1, i], colors[2, i])))
    for i in range(size):
        brightness, red, blue = _features(colors[0, i], colors[1, i], colors[2, i])
        known, known_red, known_blue = _features(means[0, i], means[1, i], means[2, i])
        brighter, redder, bluer = brightness - known, red - known_red, blue - known_blue
        distance = brighter * brighter / (planes[_BRIGHTNESS_VARIANCE, i] + _brightness_noise(known))
        distance += (redder * redder + bluer * bluer) / (planes[_SHARE_VARIANCE, i] + _share_noise(known))
        out[_BRIGHTNESS_CHANGE, i] = _signed_byte(brighter, np.float32(0.06) * (brightness + known) + np.float32(4))
        out[_RED_CHANGE, i] = _signed_byte(redder, change_scale)
        out[_BLUE_CHANGE, i] = _signed_byte(bluer, change_scale)
        out[DISTANCE, i] = _positive_byte(np.sqrt(distance), threshold)
    for i in range(size):
        known = _features(means[0, i], means[1, i], means[2, i])[0]
        deviation_scale = np.float32(0.04) * known + np.float32(2)
        out[_BACKGROUND_BRIGHTNESS, i] = _signed_byte(known - mean_brightness, contrast_scale)
        out[_USUAL_DEVIATION, i] = _positive_byte(np.sqrt(planes[_BRIGHTNESS_VARIANCE, i]), deviation_scale)
        out[_RECENT_DEVIATION, i] = _positive_byte(np.sqrt(planes[_OVERALL_VARIANCE, i]), deviation_scale)
        out[_MATURITY, i] = _positive_byte(min(planes[_AGE, i], np.float32(3)), np.float32(0.4))
    for i in range(size):
        change = abs(colors[0, i] - _visible(means[0, i])) + abs(colors[1, i] - _visible(means[1, i]))
        out[_COLOR_CHANGE, i] = _positive_byte(change + abs(colors[2, i] - _visible(means[2, i])), np.float32(30))
        out[_USUAL_SHARE_DEVIATION, i] = _positive_byte(np.sqrt(planes[_SHARE_VARIANCE, i]), np.float32(0.012))


@kernel
def _learn(
    colors: Floats, held: Floats, lately_held: Floats, dt: float, rate: float, overall_rate: float, planes: Floats
) -> None:
    size, seconds, quick = len(held), np.float32(dt), np.float32(overall_rate)
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(_TINY)
    rates, means, ages = np.empty(size, np.float32), planes[_MEAN:], planes[_AGE]
    for i in range(size):
        free = max(zero, one - held[i] * np.float32(1 / HELD_PROBABILITY))
        young_rate = min(np.float32(_FASTEST_RATE), np.float32(_YOUNG_SPEED) * seconds / (ages[i] + seconds))
        rates[i] = free * max(np.float32(rate), young_rate if ages[i] < np.float32(_OLDEST_S) else zero)
        ages[i] = min(ages[i] + free * seconds, np.float32(_OLDEST_S))

    brightness_variances, share_variances = planes[_BRIGHTNESS_VARIANCE], planes[_SHARE_VARIANCE]
    for i in range(size):
        brightness, red, blue = _features(colors[0, i], colors[1, i], colors[2, i])
        known, known_red, known_blue = _features(means[0, i], means[1, i], means[2, i])
        limit = np.float32(_OUTLIER_VARIANCES) * (brightness_variances[i] + _brightness_noise(known))
        squared = min((brightness - known) ** 2, limit) + tiny
        brightness_variances[i] += rates[i] * (squared - brightness_variances[i])
        limit = np.float32(_OUTLIER_VARIANCES) * (share_variances[i] + _share_noise(known))
        squared = min((red - known_red) ** 2 + (blue - known_blue) ** 2, limit) + tiny
        share_variances[i] += rates[i] * (squared - share_variances[i])

    # Each channel's squared distances: from the frame to the overall mean, and from there to the background's.
    news, apart = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for channel in range(3):
        _learn_overall(colors[channel], planes[_OVERALL_MEAN + channel], means[channel], quick, news, apart)

    # The switch: what is calm, unlike the background, and yet not foreground, is a ghost or a change of the ground.
    overall_variances, third = planes[_OVERALL_VARIANCE], np.float32(1 / 3)
    for i in range(size):
        variance = overall_variances[i] + quick * (news[i] * third + tiny - overall_variances[i])
        overall_variances[i] = variance
        usual = variance + brightness_variances[i] * np.float32(1 / 4)
        calm_and_apart = apart[i] * third > np.float32(_SWITCH_VARIANCES) * usual + np.float32(_SWITCH_FLOOR)
        rates[i] = max(
            rates[i], np.float32(calm_and_apart & (lately_held[i] + held[i] < np.float32(_SWITCH_PROBABILITY)))
        )

    for channel in range(3):
        _learn_mean(colors[channel], rates, means[channel])


@kernel
def _learn_overall(seen: Floats, overall: Floats, mean: Floats, rate: np.float32, news: Floats, apart: Floats) -> None:
    for i in range(len(seen)):
        news[i] += (seen[i] - _visible(overall[i])) ** 2
        apart[i] += (_visible(overall[i]) - _visible(mean[i])) ** 2
        overall[i] += rate * (seen[i] + np.float32(_TINY) - overall[i])


@kernel
def _learn_mean(seen: Floats, rates: Floats, mean: Floats) -> None:
    for i in range(len(seen)):
        # A clipped pixel agrees with any brighter mean.
        target = max(seen[i] + np.float32(_TINY), mean[i] * np.float32(seen[i] >= np.float32(255)))
        mean[i] += rates[i] * (target - mean[i])
