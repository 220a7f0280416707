import io
import shutil

import numpy as np
import pandas as pd
import pytest
from draw_cells import LOOKS, RESOLUTION

from cellmorph_cli import api
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS, Patch
from cellmorph_cli.jobs.study.morphometry import BLOCKS, morphometry
from cellmorph_cli.recipes.steps import module_of


def table(result):
    return pd.read_csv(io.BytesIO(result.stdout_bytes))


def measured(nucleus, cytoplasm=(205, 165, 195)):
    """Of a round cell of 16 µm, whose nucleus is a function of x and y in µm."""
    y, x = 0.15 * np.mgrid[-60:60, -60:60]
    mask = np.where(nucleus(x, y), NUCLEUS, np.where(np.hypot(x, y) < 8, CYTOPLASM, 0))
    rgb = np.array([(255, 255, 255), cytoplasm, (95, 50, 135)], np.uint8)[mask // 127]
    patch, features = Patch(rgb, 0.15, mask.astype(np.uint8)), {}
    for block in BLOCKS:
        module = module_of(block)
        for name, value in zip(module.names(), module.describe(patch), strict=True):
            features[f"{block}.{name}"] = np.array([value])
    return {name: values[0] for name, values in morphometry(features).items()}


def test_measurements_are_those_of_the_geometry():
    found = measured(lambda x, y: np.hypot((x - 1) / 6, y / 3) < 1)
    expected = {
        "cell_diameter_um": 16,
        "cell_area_um2": 64 * np.pi,
        "nucleus_area_um2": 18 * np.pi,
        "cytoplasm_area_um2": 46 * np.pi,
        "nucleus_to_cell_ratio": 18 / 64,
        "nucleus_to_cytoplasm_ratio": 18 / 46,
        "nucleus_elongation_ratio": 2,
        "nucleus_roundness_ratio": 0.841,
        "nucleus_offset_um": 1,
        "nucleus_lobes_count": 1,
        "chromatin_density_od": np.log10(287 / (np.array([95, 50, 135]) + 32)).mean(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.03)


def test_lobes_basophilia_and_a_missing_nucleus():
    def three_lobes(x, y):
        return np.hypot((x + 2.5) % 5 - 2.5, y) * (abs(x) < 7.5) + 9 * (abs(x) >= 7.5) < 2.2

    assert measured(three_lobes)["nucleus_lobes_count"] == 3
    blue, pink = (measured(three_lobes, colour) for colour in ((150, 160, 220), (230, 170, 170)))
    assert blue["cytoplasm_basophilia_ratio"] > 0 > pink["cytoplasm_basophilia_ratio"]
    bare = measured(lambda x, y: x > 99)
    assert bare["nucleus_area_um2"] == bare["nucleus_lobes_count"] == 0
    assert np.isnan(bare["chromatin_density_od"])


@pytest.fixture(scope="module")
def stored(synthetic, tmp_path_factory):
    path = tmp_path_factory.mktemp("measure") / "cells.data"
    api.extract(synthetic, output=path, jobs=1)
    return path


def test_images_and_their_feature_file_give_one_table(run, synthetic, stored):
    printed = run("measure", synthetic, "-j", 1)
    assert printed.stdout == run("measure", stored).stdout
    assert printed.stdout_bytes.startswith(b'"image"')
    cells = table(printed)
    assert all(c.endswith(("_um", "_um2", "_ratio", "_od", "_count")) for c in cells.columns[8:])
    drawn = {label: 2 * look.radius * RESOLUTION for label, look in LOOKS.items()}
    diameters = cells.groupby("class").cell_diameter_um.median().to_dict()
    assert diameters == pytest.approx(drawn, rel=0.08)
    everything = table(run("measure", stored, "--all"))
    assert everything[cells.columns].equals(cells)
    assert everything["cell_shape.diameter"].equals(cells.cell_diameter_um)


def test_summaries_are_the_quartiles_of_the_cells(run, stored):
    cells, slides = (table(run("measure", stored, "--by", by)) for by in ("cell", "slide"))
    assert slides["count"].tolist() == [12] * 5
    for prefix, share in ("median", 0.5), ("q1", 0.25), ("q3", 0.75):
        expected = cells.groupby("class").nucleus_area_um2.quantile(share).tolist()
        assert slides[f"{prefix}_nucleus_area_um2"].tolist() == pytest.approx(expected, rel=1e-4)
    assert "--patient" in run("measure", stored, "--by", "patient", code=1).stderr


def test_unlabelled_cells_get_the_models_class_and_text_stays_text(run, synthetic, tmp_path):
    for patient, number, image in ("=SUM(A1)", 1, "SNE_1.jpg"), ("Müller, A", 2, "EO_2.jpg"):
        (folder := tmp_path / "in" / patient / "Unsigned slides").mkdir(parents=True)
        shutil.copy(synthetic / "images" / image, folder / f"{number}_001.jpg")
    printed = run("measure", "in")
    assert printed.stdout_bytes.startswith(b"\xef\xbb\xbf")
    cells = table(printed)
    assert cells.patient.tolist() == ["'=SUM(A1)", "Müller, A"]
    assert cells.classed_by.tolist() == ["model"] * 2
    assert cells["class"].tolist() == [each.verdict for each in api.predict("in")]
    assert table(run("measure", "in", "--labels"))["class"].isna().all()
    assert table(run("measure", "in", "--by", "patient"))["count"].tolist() == [1, 1]


def test_another_presets_file_gives_only_its_features(run, synthetic_model):
    data = synthetic_model.with_name("cellfeatures.data")
    assert "give --all" in run("measure", data, code=1).stderr
    cells = table(run("measure", data, "--all", "-l", synthetic_model))
    assert "cell_area_um2" not in cells
    assert set(cells.classed_by) == {"model"}
