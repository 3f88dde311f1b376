from hypothesis import given
from hypothesis import strategies as st

from ennui.catalogue.index import Index, TagFilter
from ennui.catalogue.pools import Pools

TAGS = st.lists(st.sampled_from("abc"), unique=True)
MOMENTS = st.none() | st.integers(0, 20).map(lambda second: second * 1_000_000)
CHANGES = st.lists(st.tuples(st.integers(1, 8), st.none() | st.tuples(TAGS, MOMENTS, MOMENTS, st.booleans()), TAGS))


def eligible(pools, tags=()):
    return pools.eligible(frozenset(), frozenset(), TagFilter(tuple(tags))).items.tolist()


@given(CHANGES)
def test_pools_agree_with_a_plain_reading_of_the_catalogue(changes):
    index, catalogue = Index(), {}
    pools = Pools(index)
    for now, (number, terms, wanted) in enumerate(changes):
        catalogue[number] = terms
        index.update([number], [terms and (str(number), *terms[:3], "", None, terms[3], None)], now)
        index.advance(now)
        expected = [
            number
            for number, (tags, starts, ends, hidden) in sorted(pair for pair in catalogue.items() if pair[1])
            if not hidden and set(wanted) <= set(tags) and (starts or 0) <= now * 1e6 < (1e99 if ends is None else ends)
        ]
        assert sorted(eligible(pools, wanted)) == expected


def test_an_item_is_the_newest_when_its_embargo_lifts():
    index, rest = Index(), (None, "", None, False, None)
    index.update([1, 2], [("early", [], 5_000_000, *rest), ("plain", [], None, *rest)], 0)
    index.advance(5)
    assert eligible(Pools(index)) == [2, 1]
