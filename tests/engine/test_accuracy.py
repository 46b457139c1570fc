"""Fusion's accuracy on real mail, with a little room above the figures of docs/accuracy.md."""

import json

from tests.support import mail


def test_fusion_keeps_its_accuracy_when_taught_every_message(corpus):
    options = "--protocol=online", "--skip=1000", "--json"
    done = mail.cli("evaluate", corpus("csdmc2010"), *options)
    (result,) = json.loads(done.stdout)["results"]
    measures = result["measures"]
    assert measures["ham"] + measures["spam"] == 3_327
    assert measures["one_minus_auc_percent"] <= 0.010
    assert measures["false_positives"] <= 3
    assert measures["sm_percent"] <= 3
