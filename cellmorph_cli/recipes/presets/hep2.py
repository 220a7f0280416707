"""The presets for HEp-2 cells."""

from itertools import chain, product

from cellmorph_cli.learn.specification import BlockRoles
from cellmorph_cli.recipes.preset import Preset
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
WHOLE = Step("riclbp", block="whole*2")
REGION_FAMILIES = {
    family: [
        Step("riclbp", {"zones": [side]}, block=f"{family}/{side}")
        for zone in zones
        for side in (zone, f"not-{zone}")
    ]
    for family, zones in (("edges", ["edge"]), ("wavelets", ["horizontal", "vertical", "diagonal"]))
}
ERP = (WHOLE, *chain(*REGION_FAMILIES.values()))

CROP, CONTRAST, POSES = Step("crop"), Step("contrast"), Step("poses")
ENHANCED = (Step("contraharmonic"), CONTRAST, POSES)

SUM = {"rule": "sum"}
EPP_ROLES = BlockRoles({"epp": [step.block for step in EPP]})
ERP_ROLES = BlockRoles(
    {family: [step.block for step in steps] for family, steps in REGION_FAMILIES.items()},
    {WHOLE.block: 2.0},
)

PRESETS = (
    Preset("hep2", Recipe(CROP, (CONTRAST, POSES), FAST), settings=SUM),
    Preset("hep2-paper", Recipe(CROP, ENHANCED, PAPER), settings=SUM),
    Preset("epp", Recipe(CROP, ENHANCED, EPP), settings=SUM, roles=EPP_ROLES),
    Preset("erp", Recipe(CROP, ENHANCED, ERP), settings=SUM, roles=ERP_ROLES),
)
