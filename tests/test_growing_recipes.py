"""A preset gains a descriptor, a step a parameter or a version: stored files keep their meaning."""

import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from cellmorph_cli import api
from cellmorph_cli.recipes import steps
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.presets.catalogue import PRESETS
from cellmorph_cli.recipes.recipe import Recipe, Step
from cellmorph_cli.storage.features import misfit, open_features

DATA = "cellfeatures.data"


@pytest.fixture
def stand_ins(run, monkeypatch, synthetic):
    """The preset `growing`, whose descriptor `means` has given a feature file and a model."""
    calls = []

    def install(name, describe, version=1, local=False):
        module = SimpleNamespace(VERSION=version, LOCAL=local, describe=describe)
        module.names = lambda **_: ["r", "g", "b"]
        monkeypatch.setitem(sys.modules, f"cellmorph_cli.{name}{version}", module)
        monkeypatch.setitem(steps.DESCRIPTORS, name, f"{name}{version}")

    def preset(*descriptors):
        recipe = Recipe(Step("crop"), (), descriptors)
        monkeypatch.setitem(PRESETS, "growing", Preset("growing", recipe))

    def means(patch):
        calls.append("means")
        return patch.rgb.mean(axis=(0, 1))

    def network(patch, weights=""):
        calls.append("network")
        return patch.rgb.std(axis=(0, 1)) * len(weights)

    def extract(*options, code=0):
        calls.clear()
        return run("cellfeatures", synthetic, "-j", 1, *options, code=code).stderr

    install("means", means)
    install("network", network)
    install("corner", lambda patch: patch.rgb[0, :4], local=True)
    preset(Step("means"))
    extract("--preset", "growing", "--augment", 1)
    run("train", "-o", "old.model")
    shutil.copy(DATA, "old.data")
    return SimpleNamespace(install=install, preset=preset, extract=extract, calls=calls)


def predicted(run, *source):
    return run("predict", "-l", "old.model", *source).stdout


def stored(path):
    with open_features(path) as file:
        blocks = file.blocks(file.cells, 2)
        return file.recipe, {name: [row.tolist() for row in blocks[name]] for name in blocks}


def test_a_rerun_keeps_its_columns_until_asked_and_then_computes_what_it_lacks(stand_ins):
    stand_ins.preset(Step("means"), Step("network", {"weights": "abc"}))
    assert "--replace" not in stand_ins.extract()
    note = stand_ins.extract("--preset", "growing")
    assert "add --replace" in note and "nothing to do" in note
    assert "nothing to do" in stand_ins.extract("--replace")
    stand_ins.extract("--preset", "growing", "--replace")
    assert (stand_ins.calls.count("means"), stand_ins.calls.count("network")) == (0, 120)
    stand_ins.extract("--preset", "growing", "--augment", 1, "-o", "fresh")
    assert stored(DATA) == stored("fresh")


def test_further_descriptors_are_added_to_old_cells_and_to_new_ones(run, stand_ins, synthetic):
    stand_ins.preset(Step("means"), Step("network", {"weights": "abc"}))
    options = "--descriptors", "corner,network,means"
    assert "change its recipe" in stand_ins.extract(*options, code=1)
    shutil.copytree(synthetic, "some", ignore=shutil.ignore_patterns("EO_*"))
    run("cellfeatures", "some", "--replace", "-j", 1, code=3)
    stand_ins.extract(*options, "--replace")
    assert stand_ins.calls.count("means") == 24
    stand_ins.extract("--preset", "growing", *options, "--augment", 1, "-o", "fresh")
    assert stored(DATA) == stored("fresh")
    assert stored(DATA)[0].descriptors[1].parameters == {"weights": "abc"}
    stand_ins.extract("--descriptors", "means", "--replace")
    assert stand_ins.calls == []
    assert stored(DATA) == stored("old.data")


def test_a_model_reads_any_file_that_holds_its_blocks(run, stand_ins):
    stand_ins.preset(Step("network", {"weights": "abc"}), Step("means", block="renamed"))
    stand_ins.extract("--preset", "growing", "--replace")
    assert predicted(run, "-f", DATA) == predicted(run, "-f", "old.data")
    wider, narrower = (api.train(path, adapt="old.model") for path in (DATA, "old.data"))
    assert (wider.recipe, wider.layout) == (narrower.recipe, narrower.layout)
    assert np.array_equal(wider.classifier.retained.codes, narrower.classifier.retained.codes)
    new = api.train(DATA)
    with open_features("old.data") as old, open_features(DATA) as both:
        assert "no descriptor 'network'" in misfit(new, old)
        assert misfit(new, both) is misfit(narrower, both) is None
        other = replace(both.recipe.descriptors[0], parameters={"weights": "other"})
        retrained = replace(new, recipe=replace(new.recipe, descriptors=(other,)))
        assert "other parameters for the step 'network'" in misfit(retrained, both)


def test_a_parameter_with_a_default_changes_no_recipe(run, stand_ins, synthetic):
    expected = predicted(run, "-f", DATA)
    stand_ins.install("means", lambda patch, gain=1: gain * patch.rgb.mean(axis=(0, 1)))
    for options in (), ("--preset", "growing"), ("--preset", "growing", "--replace"):
        [summary] = stand_ins.extract(*options).splitlines()
        assert "nothing to do" in summary
    stand_ins.extract("--preset", "growing", "-o", "new.data")
    assert predicted(run, "-f", "new.data") == predicted(run, synthetic, "-j", 1) == expected
    run("train", "--data", "new.data", "-o", "new.model")
    run("predict", "-l", "new.model", "-f", "old.data")
    stand_ins.install("means", lambda patch: patch.rgb.mean(axis=(0, 1)))
    assert "new.data: the recipe gives the step" in stand_ins.extract("-o", "new.data", code=1)


def test_two_versions_of_a_step_stand_side_by_side(run, stand_ins, synthetic, monkeypatch):
    expected = predicted(run, "-f", DATA)
    stand_ins.install("means", lambda patch: patch.rgb.max(axis=(0, 1)), version=2)
    assert "upgrade" in run("predict", "-l", "old.model", synthetic, "-j", 1, code=1).stderr
    monkeypatch.setitem(steps.EARLIER, ("means", 1), "means1")
    assert predicted(run, synthetic, "-j", 1) == expected
    assert "nothing to do" in stand_ins.extract("--preset", "growing")
    stand_ins.extract("--preset", "growing", "--replace")
    refusal = run("predict", "-l", "old.model", "-f", DATA, code=1).stderr
    assert "version 2 of the step 'means', not 1" in refusal


def test_a_recipe_that_ignores_boxes_keeps_no_framing_from_the_one_before(stand_ins):
    stand_ins.extract("--preset", "mitosis", "--descriptors", "means", "--replace")
    assert api.train(DATA).recipe.framing is None
