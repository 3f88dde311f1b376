"""Compressed sources, opened only as far as the limit on an import's size."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator

from ennui import limits
from ennui.errors import InvalidError, TooLargeError

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, OverflowError, zlib.error, zipfile.BadZipFile)


def check_size(size: int, what: str = "the file") -> None:
    if size > limits.IMPORT_BYTES:
        raise TooLargeError(f"{what} is over the limit of {limits.IMPORT_BYTES:,} bytes an import")


def unpack(data: bytes, filename: str) -> dict[str, bytes]:
    """The files inside a gzip or zip archive, by name. Anything else, a workbook too, comes back as it is."""
    check_size(len(data))
    if data.startswith(GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.IMPORT_BYTES + 1)
        except _DAMAGED as error:
            raise InvalidError(f"the gzip archive is damaged: {error}") from error
        check_size(len(data), "once unpacked, the file")
        return {filename.removesuffix(".gz"): data}
    if data.startswith(ZIP) and b"[Content_Types].xml" not in data and b"opendocument" not in data[:128]:
        return {name: part for name, part in zip_members(data) if not name.startswith("__MACOSX/")}
    return {filename: data}


def zip_members(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. A member that understates its size is cut off there, and fails its checksum."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith("/")]
            check_size(sum(member.file_size for member in members), "once unpacked, the file")
            for member in members:
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InvalidError("the zip archive is not compressed with Deflate; unpack it first")
                with archive.open(member) as stream:
                    yield member.filename, stream.read(member.file_size + 1)
    except _DAMAGED as error:
        raise InvalidError(f"the workbook or zip archive is damaged or locked: {error}") from error
