"""Wide libSVM text is held sparse, and gives what its dense form gives."""

import io
import tracemalloc

import numpy as np
import pytest

from cellmorph_cli.learn.examples import Examples, matrix
from cellmorph_cli.learn.learners import assemble, with_confidence
from cellmorph_cli.learn.sparse_rows import SparseRows
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.svm.kernels import KINDS, Kernel
from cellmorph_cli.storage.libsvm_text import LibsvmText
from cellmorph_cli.storage.model import load_model


def lines(count, stated=40, seed=0):
    """The first 20 indices tell the class; the rest are scattered up to 100,000."""
    rng, text = np.random.default_rng(seed), ""
    for label in [1, 2] * (count // 2):
        scattered = np.sort(rng.choice(99_000, stated, replace=False)) + 1000
        indices = [*range(label, 21, 2), *scattered]
        text += f"{label} {' '.join(f'{i}:{rng.uniform(0.5, 1):.3f}' for i in indices)}\n"
    return text


def examples_from(text):
    read = LibsvmText("text", io.BytesIO(text.encode()))
    return Examples.of(read.blocks(read.cells), np.array([cell.label for cell in read.cells]))


@pytest.mark.parametrize(
    "specification",
    [
        Specification(),
        Specification(kernel=Kernel("linear")),
        Specification(kernel=Kernel("intersection")),
        Specification(kernel=Kernel("laplacian")),
        Specification(tune=True),
        Specification(settings={"scaling": "standard"}),
        Specification(settings={"select": 10, "selection": "information"}),
    ],
    ids=["gaussian", "linear", "intersection", "laplacian", "tuned", "standard", "selected"],
)
def test_sparse_rows_give_the_answers_of_dense_ones(specification):
    sparse = examples_from(lines(160))
    assert isinstance(sparse.blocks["libsvm"], SparseRows)
    dense = sparse.with_blocks({"libsvm": matrix(sparse.blocks)})
    learner = with_confidence(assemble(specification), specification, {})
    ours, plain = (learner.fit(each.take(np.arange(120))) for each in (sparse, dense))
    assert np.array_equal(ours.retained.codes, plain.retained.codes)
    expected = plain.answers(dense.take(np.arange(120, 160)).blocks)
    for model, rows in (ours, sparse), (ours, dense), (plain, sparse):
        answers = model.answers(rows.take(np.arange(120, 160)).blocks)
        assert answers.probabilities == pytest.approx(expected.probabilities, abs=0.01)
        assert np.array_equal(answers.novel, expected.novel)


@pytest.mark.parametrize("name", KINDS)
def test_every_kernel_reads_sparse_rows_as_dense_ones(name):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(50, 60)) * (rng.random((50, 60)) < 0.1)).astype(np.float32)
    x[:10] = 0
    kernel, sparse = Kernel(name).fitted(x), SparseRows.of(x)
    for columns in slice(5), slice(5, None):
        expected = kernel(x[:30], x[columns])
        assert kernel(sparse[:30], sparse[columns]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("kernel", "tune"), [("chi-squared", False), ("gaussian", True)])
def test_other_kernels_and_tuning_keep_the_rows_sparse(kernel, tune):
    learner = assemble(Specification(kernel=Kernel(kernel), tune=tune))
    examples = examples_from(lines(600))
    learner.fit(examples.take(np.arange(20)))  # loads the compiled code
    tracemalloc.start()
    try:
        learner.fit(examples)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * examples.blocks["libsvm"].size  # half of one dense copy


def test_commands_make_no_dense_copy_of_sparse_lines(run, tmp_path):
    (tmp_path / "few").write_text(lines(120))
    run("train", "--data", "few", "-o", "model")  # loads the libraries and compiled code
    (tmp_path / "text").write_text(lines(1200))
    tracemalloc.start()
    try:
        run("train", "--data", "text", "-f", 2, "-o", "model")
        run("predict", "-l", "model", "-f", "text")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    dense_bytes = 4 * 1200 * len(load_model(tmp_path / "model").layout[0].columns)
    assert peak < dense_bytes


def test_a_stored_model_reads_new_lines_and_one_without_a_known_index(run, tmp_path):
    (tmp_path / "text").write_text(lines(160))
    run("train", "--data", "text", "-o", "model")
    model = load_model(tmp_path / "model")
    for text, right in (lines(20, seed=1), [1, 2] * 10), ("1 500:1\n", None):
        read = LibsvmText("new", io.BytesIO(text.encode()))
        read.layout = model.layout
        answers = model.classifier.answers(read.blocks(read.cells))
        assert answers.guesses.tolist() == right if right else answers.novel.all()


def test_adapting_says_which_indices_the_model_cannot_use(run, tmp_path):
    (tmp_path / "old").write_text("1 1:1 9000:1\n2 2:1\n1 1:2\n2 2:2 9000:1\n")
    (tmp_path / "known").write_text("1 1:3\n2 2:3 9000:2\n")
    (tmp_path / "new").write_text("1 1:3 70:1\n2 2:3 80:1 9000:2\n")
    assert "ignored" not in run("train", "--data", "old", "-o", "model").stderr
    assert "ignored" not in run("train", "--adapt", "model", "--data", "known", "-o", "a").stderr
    said = run("train", "--adapt", "model", "--data", "new", "-o", "b").stderr
    assert "new: 2 of its indices, the first being 70, are ignored" in said
