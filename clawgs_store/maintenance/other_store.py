"""Opening the store that `merge` reads."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from clawgs_store.db.connection import Store, open_as_it_is
from clawgs_store.db.migrations import Progress
from clawgs_store.errors import ClawgsError
from clawgs_store.maintenance.rescue import is_damaged, rebuild_from_damaged


@contextmanager
def other_store(path: str, own_path: str, progress: Progress, warn: Callable[[str], None]) -> Iterator[Store]:
    """Open a store without changing it. What can be read of a damaged one is rescued into a temporary file."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        raise ClawgsError(f"{path} is not a clawgs store: it is empty, or no file at all.")
    if os.path.exists(own_path) and os.path.samefile(path, own_path):
        raise ClawgsError(f"{path} is this store itself.")
    with ExitStack() as stack:
        if is_damaged(path, quick=True):
            rescued = stack.enter_context(tempfile.NamedTemporaryFile(prefix="clawgs-")).name
            with open(path, "rb") as file:
                losses = rebuild_from_damaged(path, file.fileno(), rescued, progress)
            for line in [f"{path} is damaged. All that can be read of it is merged.", *losses]:
                warn(line)
            path = rescued
        yield stack.enter_context(closing(open_as_it_is(path, progress)))
