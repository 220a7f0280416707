"""Slow, obvious twins of the thesis's descriptors, written from the formulas."""

import colorsys
from fractions import Fraction
from math import log, log2, pi, sqrt, tan

import numpy as np


def grey(rgb):
    from PIL import Image

    return np.asarray(Image.fromarray(rgb).convert("L"))


def hsv_bin(r, g, b):
    """In exact arithmetic, but for colorsys's last step, which a nudge keeps off the edges."""
    h, s, _ = colorsys.rgb_to_hsv(*(Fraction(int(value)) for value in (r, g, b)))
    return int(h * 16 + 1e-9) % 16 * 16 + min(int(s * 4), 3) * 4 + max(r, g, b) // 64


def hsv_bins(rgb):
    colours, places = np.unique(rgb.reshape(-1, 3), axis=0, return_inverse=True)
    return np.array([hsv_bin(*colour) for colour in colours.tolist()])[places].reshape(
        rgb.shape[:2]
    )


def scalable_color(rgb):
    bins = hsv_bins(rgb)
    return np.array([np.mean(bins == colour) for colour in range(256)])


def color_structure(rgb):
    step = 2 ** max(0, round(0.5 * log2(rgb.shape[0] * rgb.shape[1]) - 8))
    bins = hsv_bins(rgb[::step, ::step])
    counts, corners = np.zeros(256), list(np.ndindex(*(max(side - 7, 1) for side in bins.shape)))
    for y, x in corners:
        counts[list(set(bins[y : y + 8, x : x + 8].flat))] += 1
    return counts / len(corners)


def color_layout(rgb):
    r, g, b = np.moveaxis(rgb.astype(float), 2, 0)
    y = 0.299 * r + 0.587 * g + 0.114 * b
    figure = np.array([[1, 3, 4, 10], [2, 5, 9, 12], [6, 8, 13, 18], [7, 14, 17, 21]])  # 2.2
    rows, columns = (np.arange(9) * side // 8 for side in y.shape)
    values = []
    for plane, kept in ((y, 10), ((b - y) / 1.772, 5), ((r - y) / 1.402, 5)):
        for place in range(1, kept + 1):
            (u,), (v,) = np.nonzero(figure == place)
            total = sum(
                plane[rows[i] : rows[i + 1], columns[j] : columns[j + 1]].mean()
                * np.cos((2 * i + 1) * u * pi / 16)
                * np.cos((2 * j + 1) * v * pi / 16)
                for i, j in np.ndindex(8, 8)
            )
            values.append(total * sqrt((2 - (u == 0)) / 8) * sqrt((2 - (v == 0)) / 8))
    return np.array(values)


def homogeneous_texture(rgb, scales=5, angles=6, low=0.05, high=0.4):
    """Every pixel of a circular convolution at the image's own size, with nothing cut off."""
    a = (high / low) ** (1 / (scales - 1))
    su = (a - 1) * high / ((a + 1) * sqrt(2 * log(2)))
    sv = tan(pi / (2 * angles)) * (high - 2 * log(2) * su**2 / high)
    sv *= (2 * log(2) - (2 * log(2) * su / high) ** 2) ** -0.5
    image = grey(rgb).astype(float)
    v, u = np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij")
    spectrum, values = np.fft.fft2(image - image.mean()), []
    for m, n in np.ndindex(scales, angles):
        cos, sin = np.cos(n * pi / angles), np.sin(n * pi / angles)
        along, across = a**m * (u * cos + v * sin), a**m * (v * cos - u * sin)
        gain = np.exp(-(((along - high) / su) ** 2 + (across / sv) ** 2) / 2)
        magnitude = abs(np.fft.ifft2(spectrum * gain))
        values += [magnitude.mean(), magnitude.std()]
    return np.array(values)


def visual_texture(image, d, epsilon=1):
    s, counts = {}, {}
    for y in range(d, image.shape[0] - d):
        for x in range(d, image.shape[1] - d):
            i, window = int(image[y, x]), image[y - d : y + d + 1, x - d : x + d + 1]
            s[i] = s.get(i, 0) + abs(i - (int(window.sum()) - i) / (window.size - 1))
            counts[i] = counts.get(i, 0) + 1
    n, tones = sum(counts.values()), len(s)
    p = {i: count / n for i, count in counts.items()}
    pairs, weighted = [(i, j) for i in s for j in s], sum(p[i] * s[i] for i in s)
    spread = sum(p[i] * p[j] * (i - j) ** 2 for i, j in pairs)
    return [
        1 / (epsilon + weighted),
        spread / (tones * (tones - 1)) * sum(s.values()) / n,
        weighted / sum(abs(i * p[i] - j * p[j]) for i, j in pairs if j >= i),
        sum(abs(i - j) / (n * (p[i] + p[j])) * (p[i] * s[i] + p[j] * s[j]) for i, j in pairs),
        sum((p[i] + p[j]) * (i - j) ** 2 for i, j in pairs) / (epsilon + sum(s.values())),
    ]
