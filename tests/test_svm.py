import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from cellmorph_cli.learn import parallel
from cellmorph_cli.learn.examples import Examples, guess
from cellmorph_cli.learn.svm import machines, multiclass
from cellmorph_cli.learn.svm.cache import KernelCache
from cellmorph_cli.learn.svm.kernels import KINDS, Kernel
from cellmorph_cli.learn.svm.machines import Stopping, biases_of, train, untrained
from cellmorph_cli.learn.svm.rare_columns import SplitRows
from cellmorph_cli.learn.svm.svm import Svm


def clouds(n=400, classes=4, seed=0):
    """Overlapping classes in [0, 1]."""
    centres = np.random.default_rng(99).uniform(0.3, 0.7, (classes, 8))
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, classes, n)
    return Examples.of((centres[labels] + rng.normal(0, 0.13, (n, 8))).clip(0, 1), labels * 3 - 1)


TRAINING, TEST = clouds(), clouds(1000, seed=1)
X, UNSEEN = TRAINING.blocks["features"], TEST.blocks["features"]

TWINS = {
    "linear": lambda x, y, _: x @ y,
    "polynomial": lambda x, y, d: ((x @ y + 1) / (len(x) + 1)) ** d,
    "gaussian": lambda x, y, s: np.exp(-((x - y) ** 2).sum() / (2 * s)),
    "laplacian": lambda x, y, s: np.exp(-abs(x - y).sum() / (2 * s)),
    "perceptron": lambda x, y, p: np.tanh(x @ y / len(x) + p),
    "chi-squared": lambda x, y, s: np.exp(-((x - y) ** 2 / (x + y + 1e-30)).sum() / (2 * s)),
    "intersection": lambda x, y, _: np.minimum(x, y).sum(),
}


def error(classifier):
    return np.mean(guess(classifier, TEST.blocks) != TEST.labels)


@pytest.mark.parametrize("name", KINDS)
def test_kernels_match_their_formulas(name):
    kernel = Kernel(name).fitted(X)
    expected = [[TWINS[name](x, y, kernel.parameter) for y in X[5:40]] for x in X[:9]]
    assert_allclose(kernel(X[:9], X[5:40]), expected, rtol=1e-4, atol=1e-5)
    in_fitting = kernel.among(X)(np.arange(9), slice(5, 40), np.empty((9, 35), np.float32))
    assert_allclose(in_fitting, expected, rtol=1e-4, atol=1e-5)


def test_the_default_width_is_the_mean_distance():
    differences = X[:200, None] - X[:200]
    for name, distances in ("gaussian", differences**2), ("laplacian", abs(differences)):
        assert Kernel(name).fitted(X[:200]).parameter == pytest.approx(distances.sum(axis=2).mean())


def test_the_gaussian_kernel_of_fitting_is_exact_over_its_whole_range():
    x = np.arange(200, dtype=np.float32)[:, None] / 16
    values = Kernel("gaussian", 0.5).among(x)(slice(1), slice(None), np.empty((1, 200), np.float32))
    assert_allclose(values, np.exp(-np.square(x.T, dtype=float).clip(0, 60)), rtol=1e-6)


@pytest.mark.parametrize("common", [0, 5])
def test_columns_that_seldom_vary_are_set_apart_and_change_no_value(common):
    rng = np.random.default_rng(0)
    shares = np.append(np.ones(common), np.linspace(0, 0.03, 40))
    x = rng.normal(size=(300, len(shares))) * (rng.random((300, len(shares))) < shares)
    x = (x + rng.normal(size=len(shares))).astype(np.float32)
    assert SplitRows.of(x).common.shape == (300, common)
    expected = np.exp(-np.square(x[:, None] - x).sum(axis=2) / 6)
    block, some = Kernel("gaussian", 3).among(x), rng.permutation(300)[:200]
    for rows, columns in (some, slice(50, 250)), (slice(100, None), some):
        values = block(rows, columns, np.empty((200, 200), np.float32))
        assert_allclose(values, expected[rows][:, columns], rtol=1e-5)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "perceptron"])
def test_smo_agrees_with_libsvm(name):
    fitted = Svm(Kernel(name)).fit(TRAINING)
    gram = fitted.kernel(X, X).astype(float)
    oracle = SVC(kernel="precomputed", C=fitted.cost, tol=1e-5)
    for (one, other), ours in zip(multiclass.contests("ovo", 4), fitted.objectives, strict=True):
        rows = np.flatnonzero(np.isin(TRAINING.labels, fitted.classes[[one, other]]))
        oracle.fit(gram[np.ix_(rows, rows)], TRAINING.labels[rows])
        beta, used = oracle.dual_coef_[0], rows[oracle.support_]
        dual = abs(beta).sum() - beta @ gram[np.ix_(used, used)] @ beta / 2
        assert ours == pytest.approx(dual, rel=1e-4)
    theirs = oracle.fit(gram, TRAINING.labels).predict(fitted.kernel(UNSEEN, X))
    clear = fitted.scores(TEST.blocks).max(axis=1) > 0.01  # the rest are ties of LIBSVM's vote
    assert clear.mean() > 0.95
    assert (guess(fitted, TEST.blocks) == theirs)[clear].all()


def test_weights_scale_each_cells_cost():
    pair = clouds(classes=2)
    weights = np.where(pair.labels > 0, 5.0, 0.5)
    fitted = Svm(Kernel("gaussian", 0.5), cost=2).fit(replace(pair, weights=weights))
    oracle = SVC(C=2, gamma=1, tol=1e-5).fit(pair.blocks["features"], pair.labels, weights)
    assert_allclose(fitted.scores(TEST.blocks)[:, 1], oracle.decision_function(UNSEEN), atol=0.01)


def test_one_against_rest_matches_a_machine_for_each_class():
    fitted = Svm(Kernel("gaussian", 0.5), cost=2, multiclass="ovr").fit(TRAINING)
    for label, scores in zip(fitted.classes, fitted.scores(TEST.blocks).T, strict=True):
        oracle = SVC(C=2, gamma=1, tol=1e-5).fit(X, TRAINING.labels == label)
        assert_allclose(scores, oracle.decision_function(UNSEEN), atol=0.01)


def test_the_dag_keeps_the_survivor_of_first_against_last():
    margins = np.random.default_rng(0).normal(size=(300, 5, 5))
    margins -= margins.transpose(0, 2, 1).copy()
    for row, scores in zip(margins, multiclass.elimination_margins(margins), strict=True):
        left = list(range(5))
        while len(left) > 1:
            left.pop(-1 if row[left[0], left[-1]] > 0 else 0)
        assert scores.argmax() == left[0]


@pytest.mark.parametrize("scheme", multiclass.SCHEMES)
@pytest.mark.parametrize("name", ["linear", "gaussian", "intersection"])
def test_ascent_lands_near_smo(name, scheme, caplog):
    smo = Svm(Kernel(name), multiclass=scheme)
    assert error(replace(smo, solver="ascent").fit(TRAINING)) < error(smo.fit(TRAINING)) + 0.015
    assert not caplog.records


@pytest.mark.parametrize("solver", ["smo", "ascent"])
@pytest.mark.parametrize("mask", [1, 2, 3])
def test_each_stopping_rule_holds_when_training_ends(solver, mask):
    pair = clouds(classes=2)
    order = np.argsort(pair.labels)
    x, kernel, cost = pair.blocks["features"][order], Kernel("gaussian", 0.3), 10
    cache = KernelCache(kernel, x, np.array([0, (pair.labels < 0).sum(), len(x)]), 10)
    machine = untrained(np.array([[0, 1]]), cache, solver)
    train(machine, cache, np.full(len(x), cost), Stopping(1e-3, mask, 5000))
    [bias] = biases_of(machine)
    beta, gram = machine.beta, kernel(x, x).astype(float)
    margins = machine.y * (gram @ beta + bias)
    norm = beta @ gram @ beta + (solver == "ascent") * bias**2
    primal, dual = norm / 2 + cost * np.maximum(1 - margins, 0).sum(), abs(beta).sum() - norm / 2
    if mask & 1:
        assert (primal - dual) / (primal + 1) <= 1.05e-3
    if mask & 2:
        assert margins[abs(beta) < cost].min() >= 1 - 1.05e-3
        assert margins[beta != 0].max() <= 1 + 1.05e-3


def test_a_tiny_cache_gives_the_same_solution():
    tiny = Svm(cache_mb=0.05).fit(TRAINING)
    assert_allclose(tiny.objectives, Svm().fit(TRAINING).objectives, rtol=1e-4)


@pytest.mark.parametrize("solver", ["smo", "ascent"])
@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
@pytest.mark.parametrize("cache_mb", [0.1, 0.4])
def test_solving_ahead_of_the_rows_gives_the_same_solution(solver, scheme, cache_mb, monkeypatch):
    svm = Svm(Kernel("gaussian", 0.1), solver=solver, multiclass=scheme)
    usual = svm.fit(TRAINING)
    monkeypatch.setattr(machines, "LONG_ROW", 0)
    ahead = replace(svm, cache_mb=cache_mb).fit(TRAINING)
    assert_allclose(ahead.objectives, usual.objectives, rtol=1e-4)
    assert_allclose(ahead.scores(TEST.blocks), usual.scores(TEST.blocks), atol=0.01)


def test_solving_ahead_spares_rows_and_obeys_the_cap(monkeypatch, caplog):
    large, computed, compute = clouds(4500, classes=2), [], KernelCache._compute

    def counted(cache, piece):
        computed.append(piece[2].size)
        compute(cache, piece)

    monkeypatch.setattr(KernelCache, "_compute", counted)
    vectors = len(Svm().fit(large).support_vectors)
    assert vectors <= sum(computed) / len(large) < 1.4 * vectors
    _, [capped] = Svm().solve(large, [20], most_steps=100)
    assert not capped.converged.any()


def test_a_full_cache_keeps_the_pieces_that_are_wanted():
    kernel = Kernel("gaussian", 0.3)
    cache, gram = KernelCache(kernel, X, np.array([0, 150, 400]), 0.1), kernel(X, X)
    for first in range(0, 200, 20):  # each time, half of the cells are new
        wanted = np.zeros((2, len(X)), bool)
        wanted[:, first : first + 40] = True
        cache.fetch(wanted)
        for against, cell in np.argwhere(wanted | (cache.offsets >= 0)):
            piece = cache.values[cache.offsets[against, cell] :][: cache.sizes[against]]
            assert_allclose(piece, np.split(gram[cell], [150])[against], rtol=1e-5)


def test_a_warm_start_reaches_the_same_optimum():
    for fitted in Svm().fit_costs(TRAINING, [0.5, 4, 60]):
        assert_allclose(
            fitted.objectives, Svm(cost=fitted.cost).fit(TRAINING).objectives, rtol=1e-4
        )


@pytest.mark.parametrize("solver", ["smo", "ascent"])
def test_a_run_that_cannot_converge_stops_and_says_so(solver, caplog):
    Svm(Kernel("linear"), cost=1e9, solver=solver, max_steps=20).fit(TRAINING)
    assert "did not converge" in caplog.text


@pytest.mark.parametrize("solver", ["smo", "ascent"])
def test_single_cells_twins_and_one_class_can_be_fitted(solver):
    x = np.array([[0.0], [1], [1], [5], [9], [9]])
    fitted = Svm(Kernel("gaussian", 1), solver=solver).fit(Examples.of(x, [1, 2, 2, 3, 4, 5]))
    assert guess(fitted, {"x": np.float32(x[:4])}).tolist() == [1, 2, 2, 3]
    alone = Svm(solver=solver).fit(Examples.of(x, [7] * 6))
    assert guess(alone, {"x": np.float32(x)}).tolist() == [7] * 6


def test_many_classes_are_fitted_and_scored_in_little_memory():
    x = np.arange(300.0).repeat(2)[:, None] + np.tile([0, 0.1], 300)[:, None]
    examples = Examples.of(x / 30, np.arange(300).repeat(2))
    svm = Svm(Kernel("gaussian", 1e-3))
    svm.fit(TRAINING)  # so that compiling is not counted
    parallel.use_threads(1)
    tracemalloc.start()
    guesses = guess(svm.fit(examples), examples.blocks)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    parallel.use_threads(None)
    assert (guesses == examples.labels).all()
    assert peak < 80e6


def test_the_number_of_threads_changes_nothing():
    results = []
    for threads in (1, 3, None):
        parallel.use_threads(threads)
        results.append(Svm().fit(TRAINING).scores(TEST.blocks).tobytes())
    assert len(set(results)) == 1


def test_a_failure_in_a_nested_map_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel.parallel_map(lambda n: parallel.parallel_map(lambda m: n / m, [2, 0, 1]), range(5))
