import pytest

from ennui.policies.base import Window
from ennui.reports.histories import _reason


@pytest.mark.parametrize(
    ("window", "record"),
    [
        (Window(1024, 9, 0.014), "9 clicks in its last 1,024 views (0.9%). Its forecast was 1.4%"),
        (
            Window(1000, 216, 0.079),
            "216 clicks in its last 1,000 views (21.6%). By then its forecast had fallen to 7.9%",
        ),
    ],
)
def test_a_retirement_is_explained_by_what_decided_it(window, record):
    assert _reason(window, 0.09, in_clicks=True) == f"Retired after {record} at best, and the bar was 9.0%."
