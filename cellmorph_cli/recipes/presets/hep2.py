"""The recipes for HEp-2 cells. The ensemble learner says how block names shape its sum."""

from itertools import product
from typing import Any

from cellmorph_cli.recipes.recipe import Recipe, Step

RINGS = ["centre", "rim"]
FAST = (
    Step("riclbp", {"mirror": True, "zones": RINGS}),
    Step("elbp", {"circles": [(2, 8), (5, 8)], "joint": True, "sigma": 1.0, "zones": RINGS}),
    Step("hasc", {"sigma": 1.0, "zones": RINGS}),
)

# Every descriptor of Nanni et al., with their parameters, which are the defaults.
PAPER = tuple(
    Step(name)
    for name in (
        *("riclbp", "elbp", "lcp", "lpq", "plbp", "hasc", "bsif", "morpho"),
        *("dense_sift", "sid"),
    )
)

# Parameter perturbation: ternary LPQ over a grid of radius, frequency and correlation.
EPP = tuple(
    Step(
        "lpq",
        {"windows": [2 * radius + 1], "frequency": a, "correlation": rho, "ternary": 0.2},
        block=f"epp/r{radius}-a{a}-rho{rho}",
    )
    for radius, a, rho in product(
        (1, 3, 5), (0.8, 1.0, 1.2, 1.4, 1.6), (0.75, 0.95, 1.15, 1.35, 1.55, 1.75, 1.95)
    )
)

# Region perturbation: 2 × the whole image + the edge regions + the wavelet regions.
ERP = (
    Step("riclbp", block="whole*2"),
    *(
        Step("riclbp", {"zones": [side]}, block=f"{family}/{side}")
        for family, zones in (
            ("edges", ["edge"]),
            ("wavelets", ["horizontal", "vertical", "diagonal"]),
        )
        for zone in zones
        for side in (zone, f"not-{zone}")
    ),
)

CROP, CONTRAST, POSES = Step("crop"), Step("contrast"), Step("poses")
ENHANCED = (Step("contraharmonic"), CONTRAST, POSES)

PRESETS = {
    "hep2": Recipe(CROP, (CONTRAST, POSES), FAST),
    "hep2-paper": Recipe(CROP, ENHANCED, PAPER),
    "epp": Recipe(CROP, ENHANCED, EPP),
    "erp": Recipe(CROP, ENHANCED, ERP),
}

TRAINING: dict[str, dict[str, Any]] = {name: {"rule": "sum"} for name in PRESETS}
