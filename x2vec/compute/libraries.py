"""The BLAS and OpenMP libraries that are loaded."""

import sys
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


@lru_cache(1)
def _libraries(imported_modules: int) -> "ThreadpoolController":
    """Finding them takes as long as a thousand queries, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def loaded_libraries() -> "ThreadpoolController":
    return _libraries(len(sys.modules))
