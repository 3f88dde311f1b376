"""Prices, counts and dates of publication."""

import json
from datetime import UTC, datetime

import pytest

from tests.imports import read, read_one


@pytest.mark.parametrize(
    ("written", "price"),
    [
        *((text, 1234.5) for text in ("1234.5", "1,234.50", "1.234,50 €", "1\u202f234,5\xa0zł", "CHF 1\u2019234.50")),
        *((text, 1234.5) for text in ("$1,234.50", "1234.50 USD", "R$ 1.234,50", "EUR 1234,50", "1234.500")),
        *((text, 1234) for text in ("$1,234", "1,234円", "1.234 €", "1 234 kr", "Fr. 1'234.-", "1234,-")),
        *(("₹1,23,456.00", 123_456), ("1.234.567", 1_234_567), ("0,125", 0.125), (".99", 0.99), ("0", 0)),
    ],
)
def test_a_price_is_read_as_its_locale_writes_it(written, price):
    item = read_one(f"id\ttitle\tPrice\n1\tHat\t{written}\n")
    assert (item.price, item.data["Price"]) == (price, written)


@pytest.mark.parametrize(
    "written", ["1,234", "1.234", "€1,234", "10-20", "from 5", "-5", "12k", "1.2.3", "1,2,34", "1e99"]
)
def test_an_unclear_price_is_named_and_its_row_loads(written):
    (item,), report = read(f"id;title;price\n1;Hat;{written}\n")
    assert (item.price, report.bad_rows, report.warnings[0].line) == (None, [], 2)
    assert repr(written) in report.warnings[0].cause


@pytest.mark.parametrize(
    ("others", "options", "price"),
    [
        (["4,50"], {}, 1299),
        (["4.50"], {}, 1.299),
        (["1.000.000"], {}, 1299),
        (["4,50", "4.50"], {}, None),
        (["4.50"], {"decimal": "comma"}, 1299),
    ],
)
def test_the_decimal_mark_comes_from_an_option_or_the_files_other_prices(others, options, price):
    rows = "".join(f"{number};{text}\n" for number, text in enumerate(["1.299", *others]))
    assert read(f"id;Preis (EUR)\n{rows}", **options)[0][0].price == price


def test_a_sale_price_comes_first_and_a_json_number_is_never_ambiguous():
    offers = [{"sale_price": "3", "price": "4"}, {"sale_price": "0.00", "price": 1.299}, {"price": {"amount": "5.5"}}]
    items, _ = read(json.dumps([{"id": number, **offer} for number, offer in enumerate(offers)]))
    assert [item.price for item in items] == [3, 1.299, 5.5]


def test_counts_make_a_past_unless_they_are_no_rate():
    items, report = read("id;title;Impressions;Clicks\n1;A;1.200;31\n2;B;3;4\n3;C;1.2K;4\n4;D;;\n")
    assert [item.past and dict(item.past) for item in items] == [{"impressions": 1200, "clicks": 31}, None, None, None]
    assert [warning.line for warning in report.warnings] == [3, 4]
    assert read_one('[{"id": 1, "past": {"impressions": 9, "clicks": 2}}]').past.clicks == 2


@pytest.mark.parametrize("column", ["published_at", "Publication date", "pubDate", "Published", "date"])
def test_a_date_of_publication_hides_nothing(column):
    item = read_one(f"id,title,{column}\n1,A,2999-01-31T18:00Z\n")
    assert (item.published_at, item.starts_at) == (datetime(2999, 1, 31, 18, tzinfo=UTC), None)


def test_an_unclear_date_of_publication_is_named_and_its_row_loads():
    (item,), report = read("id,published,date\n1,TRUE,01/02/2027\n")
    assert (item.published_at, len(report.warnings)) == (None, 1)
    assert "--dates" in report.warnings[0].cause


def test_a_dash_shows_the_decimal_mark_and_cents_are_not_dollars():
    items, report = read("id;price\n1;kr 1.299,-\n2;50¢\n")
    assert ([item.price for item in items], [warning.line for warning in report.warnings]) == ([1299, None], [3])
