"""Reading users' YAML and JSON within limits, and writing results so that none is lost."""

import json
import os
import secrets
import time
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

MAX_BYTES = 1 << 17
MAX_DEPTH = 32
MAX_ALIASED_VALUES = 100_000

PathLike = str | os.PathLike[str]


def read_data(path: PathLike, max_bytes: int = MAX_BYTES) -> Any:
    """Return the plain data in a file: JSON if its name ends in .json, otherwise YAML 1.2."""
    with Path(path).open("rb") as file:
        content = file.read(max_bytes + 1)
    try:
        if len(content) > max_bytes:
            raise ValueError(f"the file is larger than the limit of {max_bytes:,} bytes")
        if Path(path).suffix.lower() == ".json":
            return json.loads(content, object_pairs_hook=_without_repeats)
        return parse_yaml(content)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from None
    except RecursionError:
        raise ValueError(f"{path}: the data is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def parse_yaml(content: str | bytes) -> Any:
    """Return the plain data in a YAML text. Tags that build objects and repeated keys are errors."""
    try:
        _check_limits(content)
        return YAML(typ="safe", pure=True).load(content)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(str(getattr(error, "problem", None) or error).split())
        if b"\xc2\xa0" in (content.encode() if isinstance(content, str) else content):
            problem += "; the text has a no-break space, which YAML does not take for a space"
        raise ValueError(f"line {mark.line + 1}: {problem}" if mark else problem) from None
    except (TypeError, KeyError) as error:  # a list as a key, or a tag that does not suit its value
        raise ValueError(f"not plain YAML data: {error}") from None


def _check_limits(content: str | bytes) -> None:
    """Count what the text would expand to, without building it."""
    sizes: dict[str | None, float] = {}
    open_collections: list[tuple[str | None, float]] = []
    values = aliased = 0.0
    for event in YAML(typ="safe", pure=True).parse(content):
        if isinstance(event, events.AliasEvent):
            values += sizes.get(event.anchor, 1)
            aliased += sizes.get(event.anchor, 1)
        elif isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            sizes[event.anchor] = float("inf")  # an alias inside its own anchor never ends
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = open_collections.pop()
            values += 1
            sizes[anchor] = values - before
        else:
            values += 1
        if len(open_collections) > MAX_DEPTH:
            raise ValueError(f"the data is nested deeper than the limit of {MAX_DEPTH} levels")
        if aliased > MAX_ALIASED_VALUES:
            raise ValueError(f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"found duplicate key {key!r}")
        mapping[key] = value
    return mapping


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace `path` in one step: a reader, or a crash, sees the old content or the new."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def discard_partial_files(folder: PathLike) -> None:
    """Remove what `write_atomically` leaves in a folder when its process is killed."""
    for partial in Path(folder).glob(".*.partial"):
        partial.unlink()


def write_json(path: PathLike, data: Any) -> None:
    """Write strict JSON atomically."""
    write_atomically(path, json.dumps(data, indent=2, allow_nan=False) + "\n")


def claim_folder(out: PathLike | None, label: str = "run") -> Path:
    """Return an empty, writable folder: `out`, or by default a new one under runs/."""
    if out is None:
        name = "".join(letter if letter.isalnum() else "-" for letter in label)
        out = Path("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{secrets.token_hex(2)}")
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty, and results are never overwritten: choose another")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} is not writable")
    return folder
