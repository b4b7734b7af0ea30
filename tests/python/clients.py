"""Calls of libraries that use the Array API standard, on Sennit's arrays and on NumPy's.

Run as a script with SCIPY_ARRAY_API=1, it checks every n-th call on the default device.
"""

import sys

import array_api_extra
import numpy
import sklearn
from scipy import special, stats
from sklearn import metrics, model_selection, naive_bayes, preprocessing

import sennit

LIBRARIES = {"xpx": array_api_extra, "special": special, "stats": stats}
for module in (metrics, metrics.pairwise, model_selection, naive_bayes, preprocessing):
    LIBRARIES |= vars(module)

CALLS = """
MinMaxScaler().fit(X).inverse_transform(Y)
StandardScaler().fit_transform(X)
StandardScaler().fit_transform(xp.astype(X, xp.float32))
StandardScaler().fit(X, sample_weight=p).transform(Y)
MaxAbsScaler().fit_transform(gaps)
Normalizer().fit_transform(X)
PolynomialFeatures(2).fit_transform(X)
LabelBinarizer().fit_transform(a)
train_test_split(X, a, random_state=0)
GaussianNB().fit(X, a).predict_proba(Y)
r2_score(x, y), mean_squared_error(x, y, sample_weight=p), median_absolute_error(x, y)
accuracy_score(a, b), f1_score(a, b, average="macro"), confusion_matrix(a, b)
roc_curve(a == 1, p), log_loss(a == 1, p)
euclidean_distances(X, Y), pairwise_distances(X, metric="cosine")
rbf_kernel(X, Y), manhattan_distances(X, Y), pairwise_distances_argmin(X, X)
stats.describe(X), stats.zscore(X, axis=1), stats.moment(x, order=[2, 3])
stats.ttest_ind(x, y), stats.pearsonr(x, y), stats.f_oneway(x, y, p)
stats.rankdata(a), stats.mannwhitneyu(x, y), stats.mode(a)
stats.quantile(X, 0.3), stats.trim_mean(x, 0.1), stats.entropy(p)
special.softmax(X, axis=0), special.erf(x)
special.logsumexp(X, axis=1), special.gammaln(p), special.xlogy(p, p)
xpx.at(x, x > 0).add(2.0, copy=True), xpx.isclose(x, y, atol=1)
xpx.cov(X.T), xpx.kron(X[:2], Y[:3]), xpx.pad(X, 2), xpx.one_hot(a, 3)
xpx.setdiff1d(a, b[:1]), xpx.nunique(a), xpx.sinc(x), xpx.nan_to_num(gaps)
""".strip().splitlines()


def data():
    random = numpy.random.default_rng(0)
    arrays = {"X": random.normal(size=(40, 5)), "Y": random.normal(size=(30, 5))}
    arrays |= {name: random.normal(size=40) for name in "xy"}
    arrays |= {name: random.integers(0, 3, 40) for name in "ab"}
    gaps = numpy.where(arrays["X"] > 1, numpy.nan, arrays["X"])
    return arrays | {"p": random.uniform(0.01, 0.99, 40), "gaps": gaps}


def assert_alike(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair)
        return
    if numpy.ndim(expected) > 0:
        assert isinstance(actual, sennit.Array) and actual.dtype == expected.dtype
    tolerance = 1e-5 if numpy.asarray(expected).dtype == "float32" else 1e-9
    numpy.testing.assert_allclose(numpy.asarray(actual), expected, tolerance, tolerance)


def main(step):
    sklearn.set_config(array_api_dispatch=True)
    for call in CALLS[::step]:
        print(call)
        ours, theirs = (
            eval(call, LIBRARIES | {name: xp.array(v) for name, v in data().items()} | {"xp": xp})
            for xp in (sennit, numpy)
        )
        assert_alike(ours, theirs)


if __name__ == "__main__":
    main(int(sys.argv[1]))
