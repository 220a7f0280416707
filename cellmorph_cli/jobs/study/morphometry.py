"""The measurements that a haematologist would name, worked out from the blood descriptors."""

from collections.abc import Mapping

import numpy as np

from cellmorph_cli.arrays import Floats

BLOCKS = "cell_shape", "nuclear_shape", "region_colour", "region_texture"

SMALLEST_CELL = 0.5  # µm across; anything less means that no cell was found
LOBE_WAIST = 0.4  # a lobe hangs on a bridge that is narrower than it by this share


def morphometry(features: Mapping[str, Floats]) -> dict[str, Floats]:
    """From the columns of BLOCKS, named `block.column`. What a cell lacks is NaN."""
    diameter = features["cell_shape.diameter"]
    found = diameter > SMALLEST_CELL
    nucleated = found & (features["cell_shape.nuclear_diameter"] > 0)
    lobes = 1 + sum(features[f"nuclear_shape.lobe{n}_waist"] > LOBE_WAIST for n in (2, 3, 4))
    measured = {
        name: np.where(found, values, np.nan)
        for name, values in (
            _of_cell(features) | {"nucleus_lobes_count": lobes * nucleated}
        ).items()
    }
    return measured | {
        name: np.where(nucleated, values, np.nan) for name, values in _of_nucleus(features).items()
    }


def _area(diameter: Floats) -> Floats:
    return np.pi / 4 * diameter**2


def _of_cell(features: Mapping[str, Floats]) -> dict[str, Floats]:
    return {
        "cell_area_um2": _area(features["cell_shape.diameter"]),
        "cell_diameter_um": features["cell_shape.diameter"],
        "cell_roundness_ratio": np.minimum(features["cell_shape.roundness"], 1),
        "cell_solidity_ratio": features["cell_shape.solidity"],
        "cytoplasm_area_um2": _area(features["cell_shape.cytoplasm_diameter"]),
        "nucleus_area_um2": _area(features["cell_shape.nuclear_diameter"]),
        "nucleus_diameter_um": features["cell_shape.nuclear_diameter"],
        "nucleus_to_cell_ratio": features["cell_shape.nucleus_to_cell"],
    }


def _of_nucleus(features: Mapping[str, Floats]) -> dict[str, Floats]:
    """What needs a nucleus. That includes the cytoplasm's stain, which is measured against it."""
    share, moment = features["cell_shape.nucleus_to_cell"], features["nuclear_shape.elongation"]
    density = np.exp(features["region_colour.log_strength"]) / np.log(10)
    radius = features["cell_shape.diameter"] / 2
    return {
        "nucleus_to_cytoplasm_ratio": share / np.where(share < 1, 1 - share, np.nan),
        "nucleus_roundness_ratio": np.minimum(features["nuclear_shape.roundness"], 1) ** 2,
        "nucleus_solidity_ratio": features["nuclear_shape.solidity"],
        # The moment is (a² − b²) / (a² + b²) for an ellipse with the axes a and b.
        "nucleus_elongation_ratio": np.sqrt(
            (1 + moment) / np.where(moment < 1, 1 - moment, np.nan)
        ),
        "nucleus_indentation_ratio": features["nuclear_shape.indentation"],
        "nucleus_offset_um": features["cell_shape.nuclear_offset"] * radius,
        "chromatin_density_od": density,
        "chromatin_fine_texture_ratio": np.exp(
            features["region_texture.chromatin_0.24um_contrast"]
        ),
        "chromatin_clumping_ratio": np.exp(features["region_texture.chromatin_0.96um_contrast"]),
        "cytoplasm_density_od": density * features["region_colour.cytoplasm_density_q50%"],
        "cytoplasm_basophilia_ratio": features["region_colour.cytoplasm_own_blueness"],
        # Band-pass contrast would rank a lymphocyte, with its thin rim, above an eosinophil.
        "cytoplasm_granularity_ratio": np.exp(features["region_texture.cytoplasm_0.96um_slope"]),
    }
