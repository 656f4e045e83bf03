"""Looks for text in every file of a folder, decoding those that are compressed."""

import gzip

import pyarrow.parquet


def decoded(file):
    content = file.read_bytes()
    if content.startswith(b"PAR1"):
        return content + repr(pyarrow.parquet.read_table(file).to_pydict()).encode()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def traces_in(folder, *markers):
    """Each file that holds a marker, in its name or its content."""
    files = (file for file in folder.rglob("*") if file.is_file())
    contents = ((str(file.relative_to(folder)), decoded(file)) for file in files)
    return [
        (name, marker) for name, content in contents for marker in markers if marker.encode() in name.encode() + content
    ]
