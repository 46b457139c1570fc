from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamctl.engine.message import parse_date

ZONES = st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))


@given(st.datetimes(datetime(1900, 1, 1), datetime(9000, 1, 1), timezones=ZONES))
def test_a_well_formed_date_is_read_exactly(moment):
    moment = moment.replace(microsecond=0)
    assert parse_date(format_datetime(moment).encode()) == moment.timestamp()


@pytest.mark.parametrize(
    "text",
    [
        b"4 Mar 02 15:30 GMT",
        b"4 Mar 102 15:30:00",
        b"Mon, 04 March 2002 10:30:00 EST",
        b"Mon, 4 Mar 2002 16:30:00 +0100 (5 May PST)",
        b"4-Mar-2002 17:00:00 +01:30",
        b"Mar 4, 2002 3:30:00 PM",
        b"Mon Mar  4 15:30:00 2002",
        b"Mon Mar 04 13:30:00 -0200 2002",
        b"from a (b [192.0.2.1]) by c; id 7; 4 Mar 2002 15.30.00 +0000",
    ],
)
def test_obsolete_and_careless_forms_are_read(text):
    assert parse_date(text) == datetime.fromisoformat("2002-03-04T15:30Z").timestamp()


@pytest.mark.parametrize(
    "text", [b"", b"soon", b"4 Mar 2002", b"44 Mar 2002 15:30", b"4 Mar " + b"9" * 30 + b" 15:30"]
)
def test_anything_else_is_no_date(text):
    assert parse_date(text) is None
