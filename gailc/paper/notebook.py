"""What every notebook starts with: a check of its parameters, `show` and `say`."""

from base64 import b64encode
from collections.abc import Callable, Iterator, MutableMapping
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from IPython.display import display

from ..errors import InputError
from ..io.settings import Model
from .make.executed import RECORD
from .outputs import Plot, Table
from .parameters import Preset, from_notebook


def project_root() -> Path:
    """The checkout that holds the working folder, or else that folder."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "params").is_dir()), here)


CHECKPOINTS = project_root() / "build" / "checkpoints"  # slow results, shared by the presets


def start(
    namespace: MutableMapping[str, Any], model: type[Model] = Preset
) -> Callable[[Plot | Table], None]:
    """Check the parameters among a notebook's `globals()`, and return its `show`.

    A parameter that arrived as text is replaced by its value. `show` displays a figure or a table.
    In a notebook that takes a preset, it also writes it to figures/<name>/.
    """
    parameters = from_notebook(namespace, model)
    namespace.update(parameters.model_dump(exclude_unset=True))
    if isinstance(parameters, Preset):
        return partial(
            show, folder=project_root() / "figures" / parameters.name, pdf=parameters.pdf
        )
    return show


def show(item: Plot | Table, folder: Path | None = None, *, pdf: bool = False) -> None:
    """Display a figure or a table with its caption and, given a `folder`, write it there."""
    if isinstance(item, Table):
        say(item.markdown(), **({"files": item.write(folder)} if folder else {}))
        return
    record: dict[str, Any] = {}
    if folder:
        record = {"files": item.write(folder, pdf=pdf), "caption": item.caption}
    png = (folder / record["files"][0]).read_bytes() if folder else item.picture()
    size = {"width": round(100 * item.figure.get_figwidth())}
    display({"image/png": b64encode(png).decode()}, raw=True, metadata={"image/png": size})
    say(item.caption, **record)


def say(markdown: str, **record: object) -> None:
    """Display prose whose numbers were computed. The build reads `record` back from the output."""
    bundle = {"text/markdown": markdown, "text/plain": markdown}
    display(bundle, raw=True, metadata={RECORD: record} if record else {})


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at `address`, or None if there is no address."""
    if not address:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, set_as_default=False)
    except ImportError:
        raise InputError("A scheduler needs Dask: install gailc with its `dask` extra.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler: no Dask scheduler answers at {address} ({error}).") from None
    with client:
        yield client.get_executor(pure=False)
