"""A text file as blocks of whole lines."""

import codecs
import json
from collections.abc import Iterator

from freshgraph.errors import SourceError
from freshgraph.extract.files import SourceFile

BLOCK_BYTES = 8_000_000
MAX_ROW_CHARS = 16_000_000

_MARKED = ("utf-8-sig", "utf-16", "utf-32")


class NotText(SourceError):
    """The bytes are not of the encoding."""


def line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def blocks(file: SourceFile, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each block with the number of its first line. A byte order mark outranks `encoding`."""
    with file.open() as stream:
        data = stream.read(BLOCK_BYTES)
        # Unicode alone shows in the first four bytes. Any other encoding would be a guess from the values.
        found = json.detect_encoding(data)
        encoding = found if found in _MARKED else encoding or found
        decoder = codecs.getincrementaldecoder(encoding)()
        line, text = 1, ""
        while data:
            following = stream.read(BLOCK_BYTES)
            try:
                text += decoder.decode(data, final=not following)
            except UnicodeDecodeError as error:
                before = text + error.object[: error.start].decode(error.encoding, "replace")
                raise _not_text(file, line + line_ends(before), encoding) from None
            except UnicodeError:
                raise _not_text(file, line, encoding) from None
            if line == 1 and "\0" in text[:4]:  # UTF-16 under another name is full of NULs.
                raise _not_text(file, line, encoding)
            # A carriage return at the very end may be half of a CRLF.
            cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if following else len(text)
            if len(text) > MAX_ROW_CHARS and all(text.find(end, 0, MAX_ROW_CHARS) < 0 for end in "\r\n"):
                raise SourceError(
                    f"{file.place}:{line}: the line is over {MAX_ROW_CHARS:,} characters long. "
                    'Check "format:", or shorten the row.'
                )
            block, text, data = text[:cut], text[cut:], following
            if block:
                yield line, block
                line += line_ends(block)


def _not_text(file: SourceFile, line: int, encoding: str) -> NotText:
    return NotText(
        f"{file.place}:{line}: this line is not {encoding.removesuffix('-sig').upper()} text. Save the file as UTF-8, "
        'or name its encoding under "extract:", such as "encoding: cp1252" (Excel on Windows), latin-1 or utf-16-le.'
    )
