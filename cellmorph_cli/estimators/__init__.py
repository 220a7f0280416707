"""The learners and the features as scikit-learn estimators. Part of the supported interface."""

from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ModuleNotFoundError(
        "cellmorph_cli.estimators needs scikit-learn; install cellmorph with its `sklearn` extra",
        name="sklearn",
    )

from cellmorph_cli.estimators.features import CellFeatures
from cellmorph_cli.estimators.scaled import RVC, ELMClassifier
from cellmorph_cli.estimators.svc import SVC

__all__ = ["RVC", "SVC", "CellFeatures", "ELMClassifier"]
