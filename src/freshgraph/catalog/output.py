"""A bundle on disk. The folder is a link, so that it changes all at once."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from freshgraph.catalog.store import Page
from freshgraph.errors import UsageError


def write_bundle(pages: dict[str, Page], out: Path) -> None:
    home = out.with_name(f".{out.name}.bundles")
    is_ours = out.is_symlink() and out.readlink().parent == Path(home.name)
    if not is_ours and (out.is_symlink() or out.is_file() or (out.is_dir() and any(out.iterdir()))):
        raise UsageError(f"{out} holds something else. Give the catalog a new or empty folder.")
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        # A reader that is inside the folder would lose it.
        if is_ours and _contents(out) == {path: page.text.encode() for path, page in pages.items()}:
            return
        (new := Path(tempfile.mkdtemp(dir=home))).chmod(home.stat().st_mode)
        for path, page in pages.items():
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            (new / path).write_text(page.text, "utf-8")
        (link := new.with_name(f"{new.name}.link")).symlink_to(Path(home.name, new.name))
        if not is_ours and out.is_dir():
            out.rmdir()
        link.replace(out)
        # An older one may name what is no longer to be seen.
        for old in home.iterdir():
            if old != new and old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)


def _contents(folder: Path) -> dict[str, bytes]:
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def remove_bundles(folder: Path, but: set[str]) -> None:
    """Those of partitions that no source has any more."""
    for home in folder.glob(".*.bundles"):
        if (name := home.name[1:].removesuffix(".bundles")) not in but:
            (folder / name).unlink(missing_ok=True)
            shutil.rmtree(home)
