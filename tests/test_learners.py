import json
import subprocess
from dataclasses import replace

import naive_learners as naive
import numpy as np
import pytest
from conftest import BIN
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from test_svm import TEST, TRAINING, X, clouds, error

from cellmorph_cli.cells.cell import by_content
from cellmorph_cli.jobs.training.trainer import examples_of
from cellmorph_cli.learn.classifiers import logistic, sparse_bayes
from cellmorph_cli.learn.classifiers.elm import Elm
from cellmorph_cli.learn.classifiers.rvm import Rvm
from cellmorph_cli.learn.examples import Examples, guess
from cellmorph_cli.learn.learners import assemble
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.svm.kernels import KINDS, Kernel
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.two_stage.discriminant import RIDGE, Discriminant
from cellmorph_cli.learn.two_stage.neighbours import Neighbours
from cellmorph_cli.learn.two_stage.referral import NOBODY, Referral
from cellmorph_cli.learn.two_stage.stages import margins
from cellmorph_cli.learn.two_stage.subspaces import Subspaces
from cellmorph_cli.learn.validation.metrics import Confusion
from cellmorph_cli.learn.wrappers.selection import METHODS, Selected, eliminate, mutual_information
from cellmorph_cli.recipes.presets.catalogue import PRESETS
from cellmorph_cli.storage.classifiers import flatten, rebuild
from cellmorph_cli.storage.features import open_features

NEW = [
    Specification("rvm"),
    Specification("elm"),
    Specification("two-stage"),
    Specification(settings={"select": 2}),
]
SVM = Svm().fit(TRAINING)


def test_sequential_regression_reaches_the_evidence_of_the_re_estimation_loop():
    x = np.linspace(-10, 10, 60)
    design = np.exp(-np.square(x[:, None] - x) / 8)
    targets = np.sinc(x / np.pi) + np.random.default_rng(0).normal(0, 0.05, 60)
    variances, weights = naive.re_estimate(design, targets, 0.05)
    model = sparse_bayes.regress(design, targets, 0.05)
    columns = design[:, model.relevant]
    theirs = naive.log_evidence(design, variances[1:], targets, 0.05)
    assert naive.log_evidence(columns, model.variances, targets, 0.05) > theirs - 1
    assert_allclose(
        columns @ model.weights + model.bias, design @ weights[1:] + weights[0], atol=0.04
    )
    assert len(model.relevant) <= 10


@pytest.mark.parametrize("noise", [0.5, None])
def test_with_one_optimum_both_algorithms_find_the_same_model(noise):
    rng = np.random.default_rng(1)
    design = rng.normal(size=(300, 12)).astype(np.float32)
    signal = design[:, :3] @ [2, -1, 1] + 0.5
    if noise:
        targets = signal + rng.normal(0, noise, 300)
        model = sparse_bayes.regress(design.astype(float), targets, noise)
    else:
        targets = rng.random(300) < expit(signal)
        model = sparse_bayes.classify(design, targets, np.ones(300))
    variances, weights = naive.re_estimate(design, targets, noise)
    assert abs(np.delete(weights[1:], model.relevant)).max() < 0.02
    assert len(model.relevant) <= np.count_nonzero(variances[1:]) < 9
    assert_allclose(model.weights, weights[1:][model.relevant], atol=0.02)
    assert_allclose(model.variances, variances[1:][model.relevant], rtol=0.1, atol=0.005)


@pytest.mark.parametrize("width", [1, 8, 150])
def test_the_posterior_mode_is_the_least_loss_from_a_poor_start(width):
    rng = np.random.default_rng(0)
    basis = 1 + rng.normal(0, 0.1, (100, width))  # nearly collinear, as kernel values are
    targets, counts = rng.random(100) < 0.4, rng.uniform(0.5, 3, 100)
    variances, start = rng.uniform(1, 1000, width), np.full(width, 20 / width)

    def loss(weights):
        odds = basis @ weights
        value = counts @ (np.logaddexp(0, odds) - targets * odds) + weights**2 @ (0.5 / variances)
        return value, counts * (expit(odds) - targets) @ basis + weights / variances

    weights, chances = logistic.posterior_mode(basis, targets, counts, variances, start, 1e-6)
    assert loss(weights)[0] == pytest.approx(minimize(loss, start, jac=True).fun, abs=1e-5)
    assert_allclose(chances, expit(basis @ weights))


def test_kernel_classification_agrees_with_the_re_estimation_loop():
    two = clouds(120, classes=2)
    x, kernel = two.blocks["features"], Kernel(parameter=0.2)
    _, weights = naive.re_estimate(kernel(x, x), two.labels == -1)
    fitted = Rvm(kernel, toll=0, sharing=0).fit(two)
    unseen = clouds(500, classes=2, seed=1).blocks
    odds = kernel(unseen["features"], x) @ weights[1:] + weights[0]
    assert abs(expit(fitted.scores(unseen)[:, 0]) - expit(odds)).mean() < 0.05
    assert abs(len(fitted.relevance_vectors) - np.count_nonzero(weights[1:])) <= 2


@pytest.mark.parametrize("scheme", ["ovo", "ovr", "dag"])
def test_the_rvm_nears_the_svm_with_a_fifth_of_its_vectors(scheme):
    fitted = Rvm(multiclass=scheme).fit(TRAINING)
    assert error(fitted) < error(SVM) + 0.015
    assert len(fitted.relevance_vectors) <= len(SVM.support_vectors) / 5


def test_the_rvms_width_is_measured_on_every_class():
    labels = np.arange(400) % 2
    examples = Examples.of(X + labels[:, None], labels)
    width = Svm().fit(examples).kernel.parameter
    assert Rvm().fit(examples).kernel.parameter == pytest.approx(width, rel=0.2)


@pytest.mark.parametrize("name", KINDS)
def test_the_rvm_takes_every_kernel(name):
    assert (
        error(assemble(Specification("rvm", kernel=Kernel(name))).fit(TRAINING)) < error(SVM) + 0.04
    )


@pytest.mark.parametrize("units", [100, 600])
def test_the_elm_is_weighted_ridge_regression_on_its_hidden_layer(units):
    weights = 1 + np.arange(len(X)) % 3
    fitted = Elm(units).fit(replace(TRAINING, weights=weights))
    hidden = fitted.layer(X).astype(float)
    targets = np.where(np.equal.outer(TRAINING.labels, fitted.classes), 1, -1)
    gram = hidden.T * weights @ hidden + Elm.ridge * units * np.eye(units)
    beta = np.linalg.solve(gram, hidden.T * weights @ targets)
    assert_allclose(fitted.scores(TRAINING.blocks), hidden @ beta, atol=2e-3)
    assert error(fitted) < error(SVM) + 0.03


AWKWARD = {
    "one cell a class": (X[:3], [4, 5, 6]),
    "tiny classes": (X[:43], [0] * 40 + [1, 2, 2]),
    "one class": (X[:6], [7] * 6),
    "constant features": (np.full((9, 4), 0.1), [1, 2, 3] * 3),
    "contradictions": (np.tile(X[:2], (6, 1)), [1, 1, 2] * 4),
    "one feature": (X[:20, :1], [0, 1] * 10),
    "huge values": (X[:20] * np.logspace(-30, 30, 8), [0, 1] * 10),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", NEW, ids=lambda options: options.learner)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_cells_still_give_finite_scores(options, case):
    examples = Examples.of(*AWKWARD[case])
    fitted = assemble(options).fit(examples)
    scores = fitted.scores(examples.blocks)
    assert scores.shape == (len(examples), len(set(examples.labels)))
    assert np.isfinite(scores).all()
    if case == "one cell a class":
        assert (guess(fitted, examples.blocks) == examples.labels).all()


@pytest.mark.parametrize("options", NEW, ids=lambda options: options.learner)
def test_a_distinct_class_of_one_or_two_cells_is_learned(options):
    x = np.vstack([X[:60], np.full((1, 8), 3), np.full((2, 8), -2)])
    examples = Examples.of(x, [0] * 60 + [1, 2, 2])
    assert (guess(assemble(options).fit(examples), examples.blocks) == examples.labels).all()


def test_mutual_information_of_discrete_features_is_exact():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 900)
    x = np.column_stack(
        [labels, labels == 2, rng.integers(0, 4, 900), labels * 0, labels + (rng.random(900) < 0.3)]
    )
    expected = [naive.information(column, labels) for column in x.T]
    assert_allclose(mutual_information(x * 1.0, labels, np.ones(900)), expected, atol=1e-12)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_elimination_matches_refitting(count):
    x = X @ np.random.default_rng(0).normal(size=(8, 10))
    kept = eliminate(x, TRAINING.labels, TRAINING.weights, count)
    assert kept.tolist() == naive.eliminate(x, TRAINING.labels, count)


@pytest.mark.parametrize("method", METHODS)
def test_selection_finds_the_signal_in_its_own_blocks(method):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 300)
    blocks = {name: rng.normal(size=(300, 9)).astype(np.float32) for name in "abc"}
    blocks["a"][:, 7] += 4 * (labels % 2)
    blocks["c"][:, 0] += 4 * (labels // 2)
    blocks["b"][:, 2] = 0.1
    fitted = Selected(Svm(), 2, method, shortlist=10).fit(Examples.of(blocks, labels))
    assert {name: kept.tolist() for name, kept in fitted.columns.items()} == {"a": [7], "c": [0]}
    assert (guess(fitted, blocks) == labels).mean() > 0.9


def test_the_second_stage_rescues_small_classes():
    many = clouds(3000)
    sizes = dict(zip(np.unique(many.labels), (600, 100, 20, 6), strict=True))
    few = many.take(
        np.concatenate([np.flatnonzero(many.labels == c)[:n] for c, n in sizes.items()])
    )
    learners = (assemble(Specification("two-stage", {"stages": n})) for n in (1, 2))
    first, both = (
        Confusion.of(TEST.labels, guess(learner.fit(few), TEST.blocks)) for learner in learners
    )
    assert both.balanced_accuracy > first.balanced_accuracy + 0.02


def test_only_close_calls_for_bad_classes_are_referred():
    referral = Referral(
        np.array([True, False, False]),
        np.array([1.0, 2.0]),
        np.array([0, 1, 0]),
        np.array([0.9, 0.8, 0.5]),
    )
    scores = np.array([[3, 2.5, 1], [3, 1.5, 1], [3, 2.5, 0], [2.5, 3, 1]])
    assert referral.doubtful(scores.argmax(axis=1), margins(scores)).tolist() == [1, 0, 0, 0]
    # Two claims; one claim; two experts that name classes not their own; no votes.
    votes = np.array([[2, 1], [2, 0], [1, 2], [NOBODY, NOBODY]])
    assert referral.decisions(np.zeros(4, int), votes).tolist() == [1, 2, 0, 0]


def test_neighbours_score_the_mean_distance_to_each_classs_nearest_vector():
    block = np.empty(3, object)
    block[:] = [np.uint8(cell).reshape(-1, 2) for cell in ([100, 100, 200, 200], [100, 110], [])]
    fitted = Neighbours().fit(Examples.of({"sift": block[:2]}, [1, 2]))
    assert fitted.scores({"sift": block}).tolist() == [[0, -9100], [-100, 0], [0, 0]]


@pytest.mark.parametrize("count", [6, 60])
def test_the_discriminant_ranks_classes_by_mahalanobis_distance(count):
    x, labels = X[:count], np.arange(count) % 3
    means = np.array([x[labels == label].mean(axis=0) for label in range(3)])
    covariance = np.cov((x - means[labels]).T, bias=True) + RIDGE * np.diag(x.var(axis=0))
    offsets = X[:, None] - means
    distances = np.vecdot(offsets @ np.linalg.inv(covariance), offsets)
    scores = Discriminant().fit(Examples.of(x, labels)).scores(TRAINING.blocks)
    assert_allclose(np.diff(scores), -np.diff(distances) / 2, atol=0.02)


def test_subspaces_reach_beyond_their_cells():
    lines = Examples.of(np.float32([[0, 0], [1, 0], [9, 1], [9, 2]]), [1, 1, 2, 2])
    assert_allclose(Subspaces().fit(lines).scores({"x": np.float32([[12, 1]])}), [[-1, -9]])


@pytest.fixture(scope="module")
def pixel_maps(synthetic, tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "maps.data"
    options = "--preset", "pixelmap", "-j", "1", "-q", "-o", path
    subprocess.run([BIN / "cellfeatures", synthetic, *options], check=True)
    return path


@pytest.mark.parametrize(
    "options",
    ["rvm -k 4 --multiclass dag", "elm --set units=200", "two-stage -C 5", "rvm --select 9"],
)
def test_each_learner_is_saved_loaded_and_used(run, pixel_maps, synthetic, options):
    trained = run("train", "--data", pixel_maps, "-o", "m", "--json", "--learner", *options.split())
    figures = json.loads(trained.stdout)
    assert figures[options.split()[0].replace("-", "_")]
    assert len(figures.get("selected", [])) == (9 if "select" in options else 0)
    stored, fresh = (
        [json.loads(line) for line in run("predict", "-l", "m", "--json", *s).stdout.splitlines()]
        for s in (("-f", pixel_maps), (synthetic, "-j", 1))
    )
    assert [row["guess"] for row in stored] == [row["guess"] for row in fresh]
    assert np.mean([row["guess"] == row["label"] for row in stored]) > 0.7


def test_features_are_the_same_when_read_in_parts(run, synthetic, monkeypatch):
    run("cellfeatures", synthetic, "--preset", "pixelmap", "--augment", 1, "-j", 1)
    monkeypatch.setattr("cellmorph_cli.jobs.training.trainer.ROWS_AT_ONCE", 15)
    with open_features("cellfeatures.data") as features:
        blocks = examples_of(features, features.cells).blocks
        expected = features.blocks(sorted(features.cells, key=by_content), 2)
    assert list(blocks) == list(expected)
    for name, block in blocks.items():
        assert all(map(np.array_equal, block, expected[name])) and len(block) == 120


def test_a_second_stage_with_all_its_experts_survives_the_model_file(pixel_maps):
    with open_features(str(pixel_maps)) as features:
        examples = examples_of(features, features.cells)
    roles = PRESETS["pixelmap"].roles
    fitted = assemble(Specification("two-stage", {"cost": 0.01}, roles=roles)).fit(examples)
    assert (fitted.first.names, fitted.experts["svm"].names) == (("map32x32",), ("map20x50",))
    assert set(fitted.experts) == {"svm", "pca", "lda", "neighbours"}
    arrays = {}
    loaded = rebuild(json.loads(json.dumps(flatten(fitted, arrays, "c"))), arrays)
    assert (loaded.scores(examples.blocks) == fitted.scores(examples.blocks)).all()
    assert (loaded.scores(examples.blocks) != loaded.first.scores(examples.blocks)).any()


@pytest.mark.parametrize(
    "options",
    [
        *(f"rvm {option}" for option in ("-C 1", "-g 0.1", "-m 1", "--tune", "--solver smo")),
        *(f"elm {option}" for option in ("-k 3", "-p 1", "-C 1", "--multiclass ovr")),
        *("rvm --set toll=nan", "elm --set units=0", "two-stage --set stages=3"),
        *("svm --select 0", "svm --select 2 --set selection=none", "svm --set selection=both"),
    ],
)
def test_what_does_not_apply_is_wrong_usage(run, options):
    run("train", "--learner", *options.split(), code=2)


@pytest.mark.parametrize(
    "options", ["--learner rvm", "--learner elm", "--learner two-stage", "--select 2"]
)
def test_features_without_a_vector_are_refused(run, synthetic, options):
    only = "--preset", "pixelmap", "--descriptors", "keypoint_sift"
    run("cellfeatures", synthetic, *only, "-j", 1)
    assert "one vector a cell" in run("train", *options.split(), code=1).stderr
