import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from sklearn import datasets, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from cellmorph_cli import api
from cellmorph_cli.estimators import RVC, SVC, CellFeatures, ELMClassifier


def clouds(classes=4):
    x, y = datasets.make_classification(
        1500, 8, n_informative=5, n_classes=classes, n_clusters_per_class=1, random_state=0
    )
    return x[:300], x[300:], y[:300], y[300:]


X, UNSEEN, Y, TRUTH = clouds()


def agreement(x, unseen, y, weights=None, **parameters):
    ours, theirs = (kind(**parameters).fit(x, y, weights) for kind in (SVC, svm.SVC))
    return np.mean(ours.predict(unseen) == theirs.predict(unseen))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [SVC(), SVC(kernel="precomputed"), RVC(), ELMClassifier(units=100), CellFeatures()],
    ids=str,
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"gamma": "auto", "C": 30, "break_ties": True},
        {"gamma": 2.5, "class_weight": {0: 5, 2: 0.2}},
        {"kernel": "linear", "class_weight": "balanced"},
        {"kernel": "poly"},
        {"kernel": "poly", "degree": 2, "coef0": 1.5, "gamma": 0.3},
        {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
        {"kernel": laplacian_kernel},
    ],
)
def test_svc_predicts_as_theirs(parameters):
    assert agreement(X, UNSEEN, Y, **parameters) >= 0.995


def test_sample_weights_and_precomputed_kernels_mean_the_same():
    weights = np.random.default_rng(0).choice([0, 0.3, 1, 4], len(Y))
    assert agreement(X, UNSEEN, Y, weights, gamma=0.1) >= 0.995
    assert agreement(X @ X.T, UNSEEN @ X.T, Y, kernel="precomputed") >= 0.995


@pytest.mark.parametrize("gamma", ["scale", "auto", 1e-3])
def test_unscaled_features(gamma):
    x, unseen, y, _ = train_test_split(
        *datasets.load_breast_cancer(return_X_y=True), random_state=0
    )
    assert agreement(x, unseen, y, gamma=gamma) >= 0.995


@pytest.mark.parametrize(
    "estimator", [SVC(), SVC(kernel="linear"), RVC(), ELMClassifier()], ids=str
)
def test_an_offset_that_float32_would_swallow_changes_nothing(estimator):
    near = estimator.fit(X, Y).score(UNSEEN, TRUTH)
    assert estimator.fit(X + 1e8, Y).score(UNSEEN + 1e8, TRUTH) == pytest.approx(near, abs=0.02)


def test_close_rows_in_distant_clusters_are_told_apart():
    far = np.where(np.arange(1500) % 2, 1e4, -1e4)[:, None]
    assert agreement(X + far[:300], UNSEEN + far[300:], Y, gamma=0.2) >= 0.995


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("classes", [2, 4])
def test_svc_has_their_attributes_and_decision_values(kernel, classes):
    x, unseen, y, _ = clouds(classes)
    ours, theirs = (kind(kernel=kernel, tol=1e-5).fit(x + 1, y) for kind in (SVC, svm.SVC))
    assert_array_equal(ours.support_, theirs.support_)
    for name in ("n_support_", "support_vectors_", "dual_coef_", "intercept_", "coef_"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        assert_allclose(getattr(ours, name, 0), getattr(theirs, name, 0), atol=0.02)
    for shape in ("ovo", "ovr"):
        values = [
            each.set_params(decision_function_shape=shape).decision_function(unseen + 1)
            for each in (ours, theirs)
        ]
        assert np.mean(abs(values[0] - values[1]) < 0.01) > 0.995


@pytest.mark.parametrize("estimator", [SVC(probability=True), RVC(), ELMClassifier()], ids=str)
def test_probabilities_are_calibrated_and_survive_pickling(estimator):
    names = np.array(list("abcd"))
    chances = estimator.fit(sparse.csr_array(X), names[Y]).predict_proba(UNSEEN)
    accuracy = np.mean(estimator.predict(UNSEEN) == names[TRUTH])
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert log_loss(TRUTH, chances) < 0.75
    assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(UNSEEN), chances)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SVC(C=0), "C cannot be 0"),
        (SVC(kernel="gauss"), "kernel cannot be gauss"),
        (SVC(gamma="large"), "gamma"),
        (SVC(kernel="poly", gamma=1e9, degree=9), "scale the features"),
        (SVC(kernel="precomputed"), "square"),
        (SVC(class_weight={0: -1}), "class_weight"),
        (RVC(toll=-1), "toll cannot be -1"),
        (ELMClassifier(units=0), "units cannot be 0"),
    ],
    ids=str,
)
def test_impossible_parameters_are_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y)


def test_max_iter_stops_the_solver_with_a_warning():
    with pytest.warns(ConvergenceWarning):
        assert SVC(max_iter=5).fit(X, Y).n_iter_.tolist() == [5] * 6
    with warnings.catch_warnings(action="error"):
        assert SVC(C=np.inf).fit(X, Y).score(X, Y) == 1


def test_the_manuals_examples_run(synthetic, tmp_path, monkeypatch):
    (tmp_path / "synthetic").symlink_to(synthetic)
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[1] / "docs/scikit-learn.md").read_text("utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["search"].best_score_ > 0.95
    assert len(names["cells"]) == 60


def test_a_grid_search_chooses_as_theirs():
    grid = {"svc__C": [0.01, 3], "svc__kernel": ["rbf", "poly"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=3).fit(X, Y)
        for kind in (SVC, svm.SVC)
    )
    assert ours.best_params_ == theirs.best_params_


def test_cell_features_are_those_of_a_feature_file_and_feed_a_pipeline(synthetic, tmp_path):
    api.extract(synthetic, output=tmp_path / "data", preset="thesis", jobs=1)
    cells, names, values = api.read_features(tmp_path / "data")
    table = CellFeatures("thesis").set_output(transform="pandas").fit_transform(cells)
    assert table.columns.tolist() == names
    assert_array_equal(table, values)
    pipeline = make_pipeline(CellFeatures("thesis"), StandardScaler(), SVC())
    assert cross_val_score(pipeline, cells, [cell.name for cell in cells], cv=2).mean() > 0.8


def test_cell_features_take_pictures_in_any_form_but_not_one_alone(synthetic):
    path, transform = str(synthetic / "images/EO_2.jpg"), CellFeatures("thesis").transform
    pixels = np.asarray(Image.open(path))
    for given in [Image.open(path)], pixels[None], pd.DataFrame({"image": [path]}):
        assert_array_equal(transform(given), transform([path]))
    for alone in path, pixels:
        with pytest.raises(api.CellmorphError, match="a list of pictures"):
            transform(alone)
