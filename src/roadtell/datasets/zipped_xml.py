"""Reading XML out of zips from anywhere, in bounded time and memory, with nothing written to disk."""

import io
import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser, fromstring
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from roadtell.datasets.labelled import MAX_BOXES_PER_PICTURE
from roadtell.errors import RoadtellError
from roadtell.storage.documents import ZIP_ERRORS, read_bytes
from roadtell.video.finding import is_visible

MAX_ZIP_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_MEMBERS = 100_000
MAX_TAGS = 20_000_000  # twice what a real document of the largest size has
MAX_NAMES = 1000  # of elements and attributes, each of which the parser keeps
MAX_DEPTH = 16
MAX_RECORD_ELEMENTS = 10_000
_CHUNK_BYTES = 1 << 16
_DIRECTORY_ENTRY = b"PK\x01\x02"


class Unreadable(Exception):
    """A damaged zip or document."""


class Refused(Exception):
    """A zip or document that is past a limit, or has a feature that no annotation needs."""


class XmlZip:
    def __init__(self, path: Path) -> None:
        try:
            if path.stat().st_size > MAX_ZIP_BYTES:
                raise Refused(f"it is larger than {MAX_ZIP_BYTES // 10**6} MB")
            content = read_bytes(path, MAX_ZIP_BYTES)
            # Counted here because ZipFile lists every entry, however many, before it can be asked.
            if content.count(_DIRECTORY_ENTRY) > MAX_MEMBERS:
                raise Refused(f"it has more than {MAX_MEMBERS} members")
            self._zip = ZipFile(io.BytesIO(content))
        except (OSError, RoadtellError, *ZIP_ERRORS) as error:
            raise Unreadable(f"it cannot be opened as a zip ({error})") from error
        named = ((PurePosixPath(info.filename.replace("\\", "/")).name.lower(), info) for info in self._zip.infolist())
        # Each XML file with its name in lower case, whichever folder it is in.
        self.members = [(name, info) for name, info in named if name.endswith(".xml") and is_visible(name)]
        if sum(info.file_size for _, info in self.members) > MAX_UNPACKED_BYTES:
            raise Refused(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")

    def annotations(self, max_bytes: int) -> bytes:
        """The one document of a zip from CVAT."""
        members = [member for name, member in self.members if name == "annotations.xml" or len(self.members) == 1]
        if len(members) != 1:
            raise Unreadable("it does not have one annotations.xml")
        return self.read(members[0], max_bytes)

    def read(self, member: ZipInfo, max_bytes: int) -> bytes:
        if member.file_size > max_bytes:
            raise Refused(f"{member.filename!r} is larger than {max_bytes // 10**6} MB")
        # Python unpacks the other methods without a bound, whatever size the member claims.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise Refused(f"{member.filename!r} is packed by another method than deflate")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)
        except ZIP_ERRORS as error:
            raise Unreadable(f"{member.filename!r} cannot be unpacked ({error!s:.200})") from error


def parse(document: bytes) -> Element:
    """A small document, whole."""
    _check(document)
    try:
        root = fromstring(document)
    except (ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"its XML is damaged ({error})") from error
    parents = [root]
    for _ in range(MAX_DEPTH):
        if not (parents := list(filter(len, chain.from_iterable(parents)))):
            return root
    raise _too_deep()


def records(document: bytes) -> Iterator[tuple[Element, Element]]:
    """Each grandchild of a large document's root, after its parent. Neither is kept."""
    ancestors: list[Element] = []
    names: set[str] = set()
    held = 0
    for event, element in _events(document):
        if event == "start":
            ancestors.append(element)
            held += 1
            names.add(element.tag)
            names.update(element.keys())
            if len(names) > MAX_NAMES:
                raise Refused(f"its XML has more than {MAX_NAMES} kinds of element and attribute")
            if len(ancestors) > MAX_DEPTH:
                raise _too_deep()
            if held > MAX_RECORD_ELEMENTS:
                raise Refused(f"one of its elements holds more than {MAX_RECORD_ELEMENTS} others")
            continue
        ancestors.pop()
        if 0 < len(ancestors) <= 2:
            if len(ancestors) == 2:
                yield ancestors[-1], element
            del ancestors[-1][:]
            held = 0


def check_crowd(picture: int, boxes: int) -> None:
    if boxes > MAX_BOXES_PER_PICTURE:
        raise Refused(f"frame {picture} has {boxes} boxes, and the limit is {MAX_BOXES_PER_PICTURE}")


def number_in(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        return math.nan


def whole_in(text: str | None, default: int) -> int:
    value = number_in(text)
    return int(value) if 0 <= value < 2**53 and value.is_integer() else default


def _events(document: bytes) -> Iterator[tuple[str, Element]]:
    _check(document)
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    try:
        for start in range(0, len(document), _CHUNK_BYTES):
            parser.feed(document[start : start + _CHUNK_BYTES])
            events = cast("list[tuple[str, Element]]", list(parser.read_events()))
            # The parser reads an unfinished tag again with every chunk, which takes quadratic time.
            if not events and start + _CHUNK_BYTES < len(document):
                raise Refused(f"it has a tag or a text longer than {_CHUNK_BYTES} bytes")
            yield from events
        parser.close()
    except (ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"its XML is damaged ({error})") from error


def _check(document: bytes) -> None:
    """Entities, which can swell without end or name other files, can be declared only in a DTD.

    The parser takes no encoding that spells markup otherwise than ASCII does, except UTF-16, which has zero bytes.
    """
    if b"\0" in document:
        raise Unreadable("its XML has zero bytes, so it is damaged or not UTF-8")
    if b"<!DOCTYPE" in document:
        raise Refused("its XML has a DTD")
    if document.count(b"<") > MAX_TAGS or document.count(b"xmlns") > MAX_NAMES:
        raise Refused(f"its XML has more than {MAX_TAGS} tags or {MAX_NAMES} namespaces")


def _too_deep() -> Refused:
    return Refused(f"its XML is nested more than {MAX_DEPTH} deep")
