import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

import biasvar as bv
from biasvar.study.data.clones import Clones

STUMPS = {"n_estimators": 2, "max_depth": 1}


@pytest.mark.parametrize("model", [LGBMRegressor(**STUMPS, verbose=-1), XGBRegressor(**STUMPS)])
def test_two_stumps_are_too_simple_and_more_depth_helps(table, floor, model):
    dx = bv.diagnose(model, *table, noise=floor)
    assert dx.verdict == "bias"
    assert dx.remedies[0].gain.low > 0


def test_lightgbm_refits_on_one_thread_unless_told_otherwise():
    assert Clones(LGBMRegressor())(0).n_jobs == 1
    assert Clones(make_pipeline(SimpleImputer(), LGBMRegressor()))(0)[-1].n_jobs == 1
    assert Clones(LGBMRegressor(n_jobs=3))(0).n_jobs == 3


def test_a_lightgbm_classifier_takes_text_labels(table):
    labels = np.where(table[1] > 1, "high", "low")
    dx = bv.diagnose(
        LGBMClassifier(**STUMPS, verbose=-1), table[0], labels, noise=0.04, remedy_seconds=0
    )
    assert dx.verdict == "bias"


def test_a_column_transformer_gets_text_and_missing_cells(demo_data):
    X = pd.read_csv(demo_data / "penguins.csv").dropna(subset="body_mass_g")
    y = X.pop("body_mass_g")
    steps = [
        ("text", OneHotEncoder(handle_unknown="ignore"), ["island"]),
        ("numbers", SimpleImputer(), ["bill_length_mm"]),
    ]
    dx = bv.diagnose(make_pipeline(ColumnTransformer(steps), Ridge()), X, y, remedy_seconds=0)
    assert dx.verdict == "bias"  # it leaves out the species and the sex, which the floor sees
