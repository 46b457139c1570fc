"""The numbers that were chosen on real mail: WEIGHTS by a script, and the others by trial."""

# What each piece of evidence is worth beside the others, until people's lessons say otherwise.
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
    "hybrid": 2.4,
}

# The ln odds for a unit of each piece, where the first seven are from models that inferred lessons
# teach. `python -m tests.benchmarks.fit` fits these.
WEIGHTS = {
    "linear/all": 0.2,
    "linear/header": 1.3,
    "linear/text": 1.4,
    "linear/markup": 0.0,
    "bayes/header": 2.0,
    "bayes/text": 0.6,
    "bayes/markup": 0.0,
    "ppm/header": 0.5,
    "ppm/text": 4.0,
    "hybrid": 3.0,
    "excerpt": -1.6,  # the text was long, so its window holds the passages most like spam
    "bias": 0.5,
}

# How many of people's lessons an inferred one is worth, in setting the inferred models' part.
INFERRED_WORTH = 2.0

# The least caution, in ln odds: the next ham is never quite like the last.
LEAST_CAUTION = 0.5
# The ln odds over which the share of ham that scores higher still falls by a factor of e.
HAM_TAIL = 0.45
# The caution that has been added once so many ham were inferred since a person's last lesson.
UNWATCHED = 1.0
UNWATCHED_AFTER = 600
# The lessons at which ham is half as scarce as with none, and the caution with none.
HALVING_HAM = 160
SCARCE = 8.0
SCARCEST_HAM = 80  # with fewer, caution rises no further: a new filter must flag plain spam
# The most that is added to that as spam lessons come to outnumber ham lessons.
OUTNUMBERED = 4.5
# Past so many spam lessons in a row that caution returns, whatever has been inferred. At four times
# as many it is whole, and this much is added.
SPAM_RUN = 10
ONE_SIDED = 6.0

# The anchor's ln odds beyond which a verdict may be taught.
SURE_HAM = -1.0
SURE_SPAM = 4.5
# Mail counts as unanswered after so many ham verdicts without an answer. Then a spam verdict takes
# this much more, and this share of the caution for scarce ham stays.
ANSWER_LASTS = 400
UNANSWERED_DOUBT = 3.0
UNANSWERED_SCARCE = 0.6
