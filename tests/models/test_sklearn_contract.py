from sklearn.utils.estimator_checks import parametrize_with_checks

import biasvar as bv


@parametrize_with_checks([bv.LeastSquares(), bv.Polynomial(2), bv.Spline(3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
