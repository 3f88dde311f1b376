from urllib.parse import quote

import pytest

from ennui.serving.tokens import Impression, Keyring
from ennui.store.meta import Secrets

KEYRING = Keyring(Secrets("admin", bytes(range(32)), {1: bytes(32)}))
IMPRESSION = Impression(
    3, 2**62, 4, 2**31 - 1, 5, 15, 49, 127, 31, 1_800_000_000.125, 86_400.0, 2**40, b"12345678", 9, b"abc"
)


def test_a_token_carries_its_impression():
    assert KEYRING.read(KEYRING.sign(*IMPRESSION[:-4]).decode()) == IMPRESSION


@pytest.mark.parametrize("keys", range(17))
def test_and_its_signals_context_and_version(keys):
    impression = IMPRESSION._replace(
        signals=0x7ABC, handicap=255, context=bytes(range(4 * keys)), version=keys % 2 * 255
    )
    token = KEYRING.sign(*impression[:-4], tail=KEYRING.tail(impression.serial, *impression[-4:])).decode()
    assert (KEYRING.read(token), quote(token, safe="")) == (impression, token)


def test_tokens_and_viewers_hashes_stay_the_same_across_releases():
    assert KEYRING.hash_viewer("u42").hex() == "506ff58c46db3b94"
    assert KEYRING.contexts.hash_value("device", "phone") == 0x3A31BE7
    token = "AQADAAAAAAAAAAAAAEAEAAAA____fwUADzF_HwAACIB00tpBAMCoRwAAAAAAAQAAMTIzNDU2NzgJAAAA1192"
    assert KEYRING.read(token + "9b5facc81aa464cedf59") == IMPRESSION._replace(link_mark=bytes(3))
