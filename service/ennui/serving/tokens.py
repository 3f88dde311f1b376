"""Signed impression tokens, which carry all that feedback needs, and the keyed hash of a viewer."""

import struct
from binascii import a2b_base64, b2a_base64
from functools import lru_cache
from hashlib import blake2b
from hmac import compare_digest
from typing import NamedTuple
from zlib import crc32

from ennui.errors import InvalidError
from ennui.evidence.signals import CONTEXT_KEYS
from ennui.serving.contexts import HASH_BYTES, ContextHasher
from ennui.store.meta import Secrets

NO_VIEWER = bytes(8)

_PAYLOAD = struct.Struct("<HIQIiHBBBBdfq8sI3s")  # the key's id, then an Impression up to `link_mark`
_FORMAT_1_SIZE = 60  # its tokens end before `link_mark`, and live on in sent email
_MASKED = struct.Struct("<HB")  # `signals` and `handicap`
_MASKS_A_DIGEST = 16
_MASKS = struct.Struct(f"<{_MASKS_A_DIGEST}I")
_PAYLOAD_SIZES = (
    _FORMAT_1_SIZE,
    _PAYLOAD.size,
    *(
        _PAYLOAD.size + _MASKED.size + keys * HASH_BYTES + version
        for keys in range(CONTEXT_KEYS + 1)
        for version in (0, 1)
    ),
)
_SIGNATURE_BYTES = 12
_SIGNATURE_LENGTH = 2 * _SIGNATURE_BYTES
_TOKEN_LENGTHS = {(size * 4 + 2) // 3 + _SIGNATURE_LENGTH for size in _PAYLOAD_SIZES}
_URL_SAFE, _STANDARD = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")
_NO_TAIL = (0, 0, b"", 0)
_NOT_OURS = "impression: this service did not issue that token"


class Impression(NamedTuple):
    slot: int
    serial: int
    learner: int
    item: int
    experiment: int
    variant: int
    position: int
    repeat: int
    flags: int
    served_at: float
    wait: float
    step: int
    viewer: bytes
    id_mark: int
    link_mark: bytes
    signals: int = 0
    handicap: int = 0
    context: bytes = b""
    version: int = 0

    @property
    def deadline(self) -> float:
        return self.served_at + self.wait

    def is_of(self, item_id: str | None) -> bool:
        """False if a restore or a failover has given the item's number to another."""
        return item_id is None or id_mark(item_id) == self.id_mark


def event_viewer(viewer: bytes) -> int:
    """Enough of a viewer's hash to tell them apart in an experiment's statistics."""
    return int.from_bytes(viewer[4:], "little")


def id_mark(item_id: str | None) -> int:
    return crc32(item_id.encode()) if item_id else 0


def link_mark(link: bytes) -> bytes:
    """Tells whether an item still has the link that it was served with."""
    return crc32(link).to_bytes(4)[:3]


class UnconfirmedError(InvalidError):
    """Invalid by this worker's copy of the keys or settings, which may be a moment old."""


class Keyring:
    def __init__(self, secrets: Secrets) -> None:
        self._signers = {
            key_id: blake2b(key=key, digest_size=_SIGNATURE_BYTES) for key_id, key in secrets.signing_keys.items()
        }
        self._newest = max(self._signers)
        self._viewer_hasher = blake2b(key=secrets.viewer_key, digest_size=len(NO_VIEWER))
        self._masker = blake2b(key=secrets.viewer_key, person=b"mask")
        self._masks = lru_cache(maxsize=64)(self._make_masks)  # consecutive serials share a digest
        self.contexts = ContextHasher(secrets.viewer_key)

    def hash_viewer(self, viewer: str) -> bytes:
        hasher = self._viewer_hasher.copy()
        hasher.update(viewer.encode())
        return hasher.digest()

    def tail(self, serial: int, signals: int, handicap: int, context: bytes = b"", version: int = 0) -> bytes:
        """The last fields of an `Impression`. Signals tell of private tags and of tastes, so they are masked."""
        mask = self._masks(serial // _MASKS_A_DIGEST)[serial % _MASKS_A_DIGEST]
        return (
            _MASKED.pack(signals ^ mask >> 16, handicap ^ mask & 0xFF)
            + context
            + (bytes([version]) if version else b"")
        )

    def sign(self, *impression: object, tail: bytes = b"") -> bytes:
        """The token for the fields of an `Impression` up to `link_mark`."""
        text = b2a_base64(_PAYLOAD.pack(self._newest, *impression) + tail).translate(_URL_SAFE, b"=\n")
        return text + self._signature(self._newest, text)

    def read(self, token: str) -> Impression:
        payload = unsigned(token)
        if (key_id := payload[0] | payload[1] << 8) not in self._signers:
            raise UnconfirmedError(_NOT_OURS)
        text = token.encode()
        if not compare_digest(self._signature(key_id, text[:-_SIGNATURE_LENGTH]), text[-_SIGNATURE_LENGTH:]):
            raise InvalidError(_NOT_OURS)
        return self.unpack(payload)

    def pack(self, impression: Impression) -> bytes:
        """For Ennui's own keeping, so with no signature."""
        fields, rest = impression[: -len(_NO_TAIL)], impression[-len(_NO_TAIL) :]
        return _PAYLOAD.pack(0, *fields) + (b"" if rest == _NO_TAIL else self.tail(impression.serial, *impression[-4:]))

    def unpack(self, payload: bytes) -> Impression:
        fields = _PAYLOAD.unpack_from(payload)
        if not (tail := payload[_PAYLOAD.size :]):
            return Impression._make(fields[1:] + _NO_TAIL)
        signals, handicap = _MASKED.unpack_from(tail)
        unmasked = _MASKED.unpack(self.tail(fields[2], signals, handicap))  # a second masking undoes the first
        rest = tail[_MASKED.size :]
        context, version = (rest[:-1], rest[-1]) if len(rest) % HASH_BYTES else (rest, 0)
        return Impression._make((*fields[1:], *unmasked, context, version))

    def _make_masks(self, block: int) -> tuple[int, ...]:
        masker = self._masker.copy()
        masker.update(block.to_bytes(8))
        return _MASKS.unpack(masker.digest())

    def _signature(self, key_id: int, text: bytes) -> bytes:
        # The text is signed, since base64 has several spellings of the same bytes.
        signer = self._signers[key_id].copy()
        signer.update(text)
        return signer.hexdigest().encode()


def unsigned(token: str) -> bytes:
    """What a token claims, unchecked."""
    if len(token) not in _TOKEN_LENGTHS or not token.isascii():
        raise InvalidError(_NOT_OURS)
    try:
        payload = a2b_base64(token[:-_SIGNATURE_LENGTH].encode().translate(_STANDARD) + b"==")
        return payload.ljust(_PAYLOAD.size, b"\0")
    except ValueError:
        raise InvalidError(_NOT_OURS) from None
