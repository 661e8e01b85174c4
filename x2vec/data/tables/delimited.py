"""A table in CSV or its kin, a block at a time on all cores."""

from collections.abc import Iterator
from pathlib import Path

from x2vec.compute.spill import budget
from x2vec.compute.threads import in_threads, thread_count
from x2vec.data.sources import display_name, open_text, plain_suffix
from x2vec.data.tables.batch import Batch, Chooser
from x2vec.data.tables.layout import find_layout
from x2vec.data.tables.parser import TableParser
from x2vec.data.tables.records import BLOCK, Block, blocks
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.sniffer import Shape, read_head, sniff

# A thread takes about 15 blocks' worth of memory, with those read ahead, and may use a fifth of its share.
_BLOCKS_HELD = 75


def read_delimited(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin = display_name(path)
    with open_text(path, settings.encoding, newline="") as stream:
        head = read_head(stream, settings, origin)
        dialect, sample = sniff(head, settings, origin, Shape.TABLE, plain_suffix(path))
        layout = find_layout(sample, settings, origin)
        names, header = layout.names, layout.header.cells if layout.header else None
        parser = TableParser(dialect, names, choose(origin, names), layout.data, header)
        yield parser.parse(Block("", range(0)))  # so that a file with no rows still has columns
        yield from in_threads(
            parser.parse, blocks(head, layout.first_line, stream, dialect, _block_scale(len(names)))
        )


def _block_scale(width: int) -> float:
    """Small blocks for a small budget. But each column of each block costs time and memory of its own."""
    allowed = min(budget() / (_BLOCKS_HELD * thread_count() * BLOCK), 1)
    return max(allowed, min(width / 2500, 3), 1 / 8)
