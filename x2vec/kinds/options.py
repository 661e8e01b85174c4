"""The options of the commands that several kinds share. Light: `--help` loads this module."""

from x2vec.core.options import Offered, offered
from x2vec.data.documents.settings import SPELLING, DocumentSettings
from x2vec.data.graphs.settings import GraphSettings
from x2vec.data.images.settings import ArraySettings
from x2vec.data.tables.settings import TableSettings
from x2vec.embedding.settings import UpdateSettings
from x2vec.kinds.base import Kind, kinds_able_to
from x2vec.kinds.items.settings import ItemEvaluationSettings
from x2vec.kinds.text.settings import WordEvaluationSettings


def training_options(kind: Kind) -> dict[str, Offered]:
    reader, methods = kind.training()
    return methods.options() | offered(reader)


def update_options() -> dict[str, Offered]:
    readers = {kind.name: kind.training().reader for kind in kinds_able_to("update")}
    return offered(UpdateSettings) | offered(skip=(*SPELLING, "per_line"), **readers)


def embed_options() -> dict[str, Offered]:
    for_training = (*SPELLING, "tags", "directed")
    return offered(
        TableSettings,
        skip=for_training,
        documents=DocumentSettings,
        graph=GraphSettings,
        images=ArraySettings,
    )


def evaluate_options() -> dict[str, Offered]:
    return offered(words=WordEvaluationSettings, items=ItemEvaluationSettings)
