"""Requests made up from the OpenAPI document, valid and not, get no 500 and no reply that it does not describe."""

from loadtest.schema import check_schema


def test_made_up_requests_get_only_the_replies_that_are_described(service, tmp_path):
    finished = check_schema(service, tmp_path, examples=4, seed=1, thorough=False)
    assert finished.returncode == 0, finished.stdout
