import pytest

from ennui.policies.base import Window
from ennui.reports.histories import _reason


@pytest.mark.parametrize(
    ("window", "record"),
    [
        (Window(1024, 9, 0.014), "9 clicks in its last 1,024 views (0.9%)"),
        (Window(1000, 216, 0.079), "it earned 21.6% over its last 1,000 views, but now promises 7.9% at best"),
    ],
)
def test_a_retirement_is_explained_by_what_decided_it(window, record):
    assert _reason(window, in_clicks=True) == f"Retired: {record}; another item is expected to do better."
