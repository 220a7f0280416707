"""What a user's own image network, in an ONNX file, makes of a patch.

The parameters state all that decides the values: the file's hash, how the pixels are prepared, and
which output is read. `parameters_for` works them out from the file, once.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Array, Bytes, Floats
from cellmorph_cli.descriptors.external.network_files import find_network, network_hash
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging import networks
from cellmorph_cli.imaging.patch import Patch

VERSION = 1

USUAL_SIZE, LARGEST_SIZE = 224, 4096
IMAGENET = {"mean": "0.485/0.456/0.406", "std": "0.229/0.224/0.225"}
GREY = {"mean": "0.449", "std": "0.226"}  # the means of ImageNet's three
BYTES = {"mean": "0", "std": str(1 / 255)}  # the pixels as they are
TYPES = {"float": "float32", "float16": "float16", "double": "float64", "uint8": "uint8"}
SETTINGS = "size", "mean", "std", "output", "pool"
POOLS = "mean", "first"


def names(values: int, **_: Any) -> list[str]:
    return [f"value{number}" for number in range(values)]


def describe(
    patch: Patch, path: str, sha256: str, values: int, size: Sequence[int], channels_last: bool,
    mean: Sequence[float], std: Sequence[float], output: str, pool: str,
) -> Floats:  # fmt: skip
    """The network's `output` for (pixels / 255 − mean) / std, at `size` as height and width."""
    session = _session(path, sha256)
    image = _prepared(patch.rgb, size, channels_last, mean, std)
    return _pooled(_run(session, image)[output], channels_last, pool).reshape(values)


def locate(path: str, sha256: str, **_: Any) -> str:
    return str(find_network(path, sha256))


def parameters_for(text: str) -> dict[str, Any]:
    """From `FILE`, or `FILE:size=112:mean=0.5` and so on. It tries the network on one picture."""
    name, *pairs = re.split(r":(?=[a-z]+=)", text)
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        raise CellmorphError(f"{name or 'onnx:'}: no such file; name a network, as onnx:FILE")
    sha256 = network_hash(path)
    settings = dict(pair.split("=", 1) for pair in pairs)
    try:
        return {"path": str(path), "sha256": sha256} | _fit(_session(str(path), sha256), settings)
    except ValueError as error:
        raise CellmorphError(f"{name}: {error}") from None


@cache
def _session(path: str, sha256: str) -> Any:
    place = find_network(path, sha256)
    try:
        return networks.session.__wrapped__(str(place))  # not its cache, which ignores the hash
    except Exception as error:  # ONNX Runtime's errors have no common class
        raise CellmorphError(
            f"{path}: not a network that ONNX Runtime can load ({_gist(error)}); export it again"
        ) from None


def _fit(session: Any, settings: Mapping[str, str]) -> dict[str, Any]:
    if unknown := settings.keys() - set(SETTINGS):
        raise ValueError(f"no setting is called '{min(unknown)}'; there are {', '.join(SETTINGS)}")
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or not _element_type(inputs[0]):
        taken = ", ".join(f"{each.name} {each.shape}" for each in inputs) or "nothing"
        raise ValueError(f"it takes {taken}, not one batch of images; export the image model alone")
    _, *sides = _fixed_sides(inputs[0])
    channels_last = sides[0] not in (1, 3) and sides[2] in (1, 3)
    channels = sides.pop(2 if channels_last else 0) or 3
    if channels not in (1, 3):
        raise ValueError(f"it takes {channels} channels; export a network for grey or RGB images")
    usual = BYTES if _element_type(inputs[0]) == "uint8" else IMAGENET if channels == 3 else GREY
    mean, std = (_per_channel(key, settings.get(key, usual[key]), channels) for key in usual)
    size, pool = _size(sides, settings.get("size")), settings.get("pool", POOLS[0])
    if pool not in POOLS:
        raise ValueError(f"pool={pool} is neither {' nor '.join(POOLS)}")

    trial = _prepared(np.full((8, 8, 3), 128, np.uint8), size, channels_last, mean, std)
    try:
        results = _run(session, trial)
    except Exception as error:
        raise ValueError(
            f"it fails on an image of {size[1]} × {size[0]} ({_gist(error)}); "
            "give the size that it was made for, as onnx:FILE:size=N"
        ) from None
    if not results:
        raise ValueError("it gives no array of real numbers; export it with its embedding")
    vectors = [name for name, result in results.items() if result.ndim <= 2]
    output = settings.get("output", [*vectors, *results][0])
    if output not in results:
        raise ValueError(f"no output is called '{output}'; there are {', '.join(results)}")
    return {
        "values": len(_pooled(results[output], channels_last, pool)),
        "size": size,
        "channels_last": channels_last,
        "mean": mean,
        "std": std,
        "output": output,
        "pool": pool,
    }


def _element_type(argument: Any) -> str | None:
    return TYPES.get(argument.type.removeprefix("tensor(").removesuffix(")"))


def _fixed_sides(argument: Any) -> list[int | None]:
    return [side if isinstance(side, int) and side > 0 else None for side in argument.shape]


def _size(fixed: Sequence[int | None], asked: str | None) -> list[int]:
    if asked is None:
        return [side or USUAL_SIZE for side in fixed]
    if not (asked.isdecimal() and 0 < int(asked) <= LARGEST_SIZE):
        raise ValueError(f"size={asked} is not a number of pixels from 1 to {LARGEST_SIZE}")
    if set(fixed) - {None, int(asked)}:
        raise ValueError(f"it takes only images of {fixed[1]} × {fixed[0]}; leave size out")
    return [int(asked)] * 2


def _per_channel(key: str, text: str, channels: int) -> list[float]:
    try:
        numbers = [float(part) for part in text.split("/")]
    except ValueError:
        numbers = []
    least = 0 if key == "std" else -math.inf
    if len(numbers) not in (1, channels) or not all(least < n < math.inf for n in numbers):
        raise ValueError(f"{key}={text} is not valid; give one number, or one a channel as R/G/B")
    return numbers * (channels // len(numbers))


def _prepared(
    rgb: Bytes, size: Sequence[int], channels_last: bool, mean: Sequence[float],
    std: Sequence[float],
) -> Floats:  # fmt: skip
    image = Image.fromarray(rgb).convert("RGB" if len(mean) == 3 else "L")
    image = image.resize((size[1], size[0]), Image.Resampling.BICUBIC)
    pixels = np.atleast_3d(np.asarray(image))
    scaled: Floats = (pixels / 255 - mean) / std
    return scaled if channels_last else scaled.transpose(2, 0, 1)


def _run(session: Any, image: Floats) -> dict[str, Array]:
    """Its outputs of real numbers. A network with a fixed batch size gets the image so often."""
    (taken,) = session.get_inputs()
    kind = _element_type(taken)
    if kind == "uint8":
        image = image.round().clip(0, 255)
    batch = np.stack([image] * (_fixed_sides(taken)[0] or 1)).astype(kind, order="C")
    results = zip(session.get_outputs(), session.run(None, {taken.name: batch}), strict=True)
    return {
        output.name: result
        for output, result in results
        if isinstance(result, np.ndarray) and result.dtype.kind == "f"
    }


def _pooled(batch: Array, channels_last: bool, pool: str) -> Floats:
    """One vector from the first image's vector, tokens or feature map."""
    result = np.atleast_2d(batch)[0].astype(np.float32)
    if result.ndim > 2 and not channels_last:
        result = np.moveaxis(result, 0, -1)
    places = result.reshape(-1, result.shape[-1])
    pooled: Floats = places[0] if pool == "first" else places.mean(axis=0)
    return pooled


def _gist(error: Exception) -> str:
    """Without ONNX Runtime's code and source line before it, and its details after it."""
    return (
        re.split(r" : |failed:|Status Message: ", str(error))[-1].strip().partition("\n")[0][:160]
    )
