"""How much of an index a search visits."""

from typing import NamedTuple


class SearchParameters(NamedTuple):
    nprobe: int  # IVF's lists to scan; for HNSW, its efSearch
    candidates: int  # how many rows are scored exactly
