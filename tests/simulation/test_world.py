import pytest

from ennui.errors import InvalidError, NotFoundError
from ennui.simulation.audience import audience_of
from ennui.simulation.rates import read_rates
from ennui.simulation.world import load_world, shipped_worlds

ITEMS = "[items]\ncount = 3\nmedian_rate = 0.1\n"


def test_the_shipped_worlds_load_by_name():
    assert len([load_world(name) for name in shipped_worlds()]) == 18
    assert audience_of(load_world("headlines.toml"), 0).available(0) == 5000


def test_an_unknown_world_lists_the_shipped_ones():
    with pytest.raises(NotFoundError, match="front-page"):
        load_world("nowhere/news.toml")


def test_rates_are_found_beside_the_world_file_and_keep_their_titles(tmp_path):
    (tmp_path / "own.csv").write_text("title,impressions,clicks\nA,100,1\nB,100,50\n")
    (tmp_path / "own.toml").write_text('requests = 10\n[items]\nrates_from = "own.csv"\n')
    audience = audience_of(load_world(str(tmp_path / "own.toml")), 3)
    assert {audience.title(item): audience.true_rate(item, 0) for item in range(2)} == {"A": 0.01, "B": 0.5}


def test_a_slots_pins_are_read_by_position(tmp_path):
    (tmp_path / "own.toml").write_text(f"requests = 10\n{ITEMS}[slot]\npinned = {{1 = 2}}\n")
    assert load_world(str(tmp_path / "own.toml"), requests=20).slot.pinned == {1: 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[items]\ncount = 3\n", "items: give one of"),
        (ITEMS + "colour = 1\n", "items.colour"),
        (ITEMS + "spread = nan\n", "items.spread"),
        (ITEMS + '[rotting]\nkind = "slow"\n', "needs a life"),
        (ITEMS + '[rotting]\nkind = "paper"\n', "go together"),
        (ITEMS + "[audience]\nrepeat = 0.5\n", "repeat needs viewers"),
        (ITEMS + "[audience]\npositions = []\n", "audience.positions"),
        (ITEMS + "[audience]\nnoise = 1\n", "noise needs"),
        (ITEMS + "[slot]\nfrequency_cap = 2\n", "frequency_cap needs audience.viewers"),
        (ITEMS + "[slot]\npinned = {2 = 0}\n", "names a position"),
        (ITEMS + "[audience]\npositions = [1, 1]\n[slot]\npinned = {1 = 0, 2 = 0}\n", "only one position"),
        ('[items]\nbeta = 1\n[rotting]\nkind = "paper"\n[slot]\nconfirm_views = true\n', "takes no slot"),
        ("[items\n", "line 2"),
        (ITEMS + "[tags]\ncount = 2\nper_item = 3\n", "tags: per_item is more than count"),
        (ITEMS + "[tags]\ncount = 10_001\n", "tags.count: .* 10000"),
        (ITEMS + '[past]\nimpressions = 9\ntold = "badly"\n', "past.told: .*'shuffled'"),
        (ITEMS + "[context]\ndevice = {values = 2, effect = 1}\n", "context.device.effect needs tags"),
        (ITEMS + '[context]\n"a b" = {values = 2}\n', "context.a b"),
        (ITEMS + "[context]\n" + "".join(f"k{n} = {{values = 2}}\n" for n in range(17)), "at most 16"),
        (ITEMS + "[about]\nkinship = 2\n", "about.kinship needs tags"),
        (ITEMS + "[tags]\ncount = 2\n[tastes]\neffect = 1\n", "tastes needs audience.viewers"),
        (ITEMS + "[tags]\ncount = 2\n[fatigue]\nrecent = 0.5\n", "fatigue.recent needs audience.viewers"),
        ('withheld = ["price"]\n' + ITEMS, "withheld.0"),
        ('[items]\nbeta = 1\n[rotting]\nkind = "paper"\n[about]\n', "takes no signals"),
    ],
)
def test_a_bad_world_names_its_fault(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text("requests = 10\n" + text)
    with pytest.raises(InvalidError, match=cause):
        load_world(str(tmp_path / "bad.toml"))


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbfClicks,Impressions\r\n"1,200","12,000"\r\n0,0\r\n,50\r\n',
        "Campaign report\nName\tImpr.\tClicks\nA\t12 000\t1 200\nB\t50\t0\nTotal\t12 050\t1 200\n".encode("utf-16"),
        "Titel;impressions;clicks\nÜber;12.000;1.200\nB;50,0;0\n".encode("cp1252"),
    ],
)
def test_counts_are_read_as_people_save_them(tmp_path, saved):
    (tmp_path / "own.csv").write_bytes(saved)
    assert read_rates(tmp_path / "own.csv").rates.tolist() == [0.1, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,ctr\na,0.1\n", "but has 'id', 'ctr'"),
        ("impressions,clicks\n10,1\n10,11\n", "line 3: more clicks"),
        ("impressions,clicks\n10,0.5\n", "line 2: 'clicks' is '0.5'"),
        ("impressions,clicks\n0,0\n", "no row"),
    ],
)
def test_bad_counts_are_named(tmp_path, text, cause):
    (tmp_path / "own.csv").write_text(text)
    with pytest.raises(InvalidError, match=cause):
        read_rates(tmp_path / "own.csv")
