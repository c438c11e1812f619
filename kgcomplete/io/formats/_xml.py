"""XML as UTF-8 bytes that are safe to parse. No parser here loads a DTD or an external entity."""

import codecs
import re
from xml.parsers import expat

from .._files import check_size

_DECLARATION = re.compile(rb"""\s*<\?xml\s[^>]*?(?:encoding\s*=\s*["']([\w.-]+)["'][^>]*)?\?>""")
_MAX_ENTITY_BYTES = 2**30


def transcode_xml(data: bytes) -> bytes:
    """Return the document in UTF-8, without the declaration of its former encoding."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = codecs.BOM_UTF8 + data.decode("utf-16").encode()
    has_bom, data = data.startswith(codecs.BOM_UTF8), data.removeprefix(codecs.BOM_UTF8)
    if not (declaration := _DECLARATION.match(data)):
        return data
    encoding = "utf-8" if has_bom else (declaration[1] or b"utf-8").decode()
    try:
        text = data[declaration.end() :].decode(encoding)
    except (LookupError, UnicodeDecodeError) as error:
        raise ValueError(f"It is not in its XML encoding, {encoding}: {error}.") from error
    return b"\n" * declaration[0].count(b"\n") + text.encode()  # line numbers stay


def parse_xml(parser: expat.XMLParserType, data: bytes) -> None:
    """Run ``parser`` on a whole document, which must be well-formed."""
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise ValueError(f"It is not well-formed XML: {error}.") from error


def find_root_name(data: bytes) -> str:
    """Return the local name of the root element, or "" if the text does not start as XML."""
    parser, names = expat.ParserCreate(), []
    parser.StartElementHandler = lambda name, _: names.append(name)
    try:
        for start in range(0, len(data), 4096):
            parser.Parse(data[start : start + 4096])
            if names:
                break
    except expat.ExpatError:
        pass  # the format's own parser reports it
    return names[0].rpartition(":")[2] if names else ""


def check_xml(data: bytes) -> None:
    """Raise for what the RDF and OWL parsers accept: truncation, and entities of any size."""
    sizes: dict[bytes, int] = {}

    def count_added_bytes(text: bytes) -> int:
        return sum(sizes.get(match[1], 0) for match in re.finditer(rb"&([^&;]+);", text))

    for name, value in re.findall(rb"<!ENTITY[\s%]*([^\s<]+)\s([^<]*)", data):
        sizes[name] = max(len(value) + count_added_bytes(value), sizes.get(name, 0))
        check_size(sizes[name], _MAX_ENTITY_BYTES)
    if sizes:
        check_size(count_added_bytes(data), _MAX_ENTITY_BYTES)
    parse_xml(expat.ParserCreate(), data)
