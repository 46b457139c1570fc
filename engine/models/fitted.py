"""The numbers that were chosen on real mail. `python -m tests.benchmarks.fit` chooses them."""

# What each piece of evidence is worth beside the others, until lessons say otherwise.
PRIORS = {
    "linear/all": 1.3,
    "linear/header": 1.0,
    "linear/text": 1.0,
    "linear/markup": 0.3,
    "bayes/header": 0.8,
    "bayes/text": 0.8,
    "bayes/markup": 0.1,
    "ppm/header": 2.5,
    "ppm/text": 2.5,
    "hybrid": 1.8,
}

# The least caution, in ln odds: the next ham is never quite like the last.
LEAST_CAUTION = 0.5
# The ln odds over which the share of ham that scores higher still falls by a factor of e.
HAM_TAIL = 0.5

# The anchor's ln odds beyond which a verdict is taught.
SURE_HAM = -3.0
SURE_SPAM = 6.0
VW = 1.0
MAXM = 4.0
W = [1.4, .6, .9, .2, .9, 1.8, .1, 1.1, 3.7, 2.2]
B = 0.0
