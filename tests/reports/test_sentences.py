from typing import get_args

import pytest

from ennui.policies.base import Cause
from ennui.reports.sentences import of_learned, of_prior


@pytest.mark.parametrize(
    ("factor", "change"),
    [
        (1.83, "1.8 times better"),
        (2.98, "3 times better"),
        (123, "120 times better"),
        (1.25, "25% better"),
        (0.6, "40% worse"),
        (0.001, "99% worse"),
    ],
)
def test_a_factor_is_said_as_an_editor_would(factor, change):
    assert (
        of_learned("context", factor, "Sport", "device", "{phone}") == f"Sport does {change} where device is {{phone}}"
    )


def test_every_cause_has_a_sentence_of_its_own():
    assert len({of_learned(cause, 2, "Sport", "device", "phone") for cause in get_args(Cause)}) == len(get_args(Cause))


def test_a_cause_that_matters_little_is_said_to():
    assert of_learned("past", 1, "", None, None) == "Past counts predict little here"
    assert of_prior("tag", 1.004, "sport") == "Its tag sport makes little difference to the starting estimate"
