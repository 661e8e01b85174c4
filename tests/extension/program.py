"""The `x2vec` program, with one more entry in each registry."""

from x2vec.cli.main import main
from x2vec.registry import ANALYSES, KINDS

KINDS["letters"] = "letters:Letters"
ANALYSES["spread"] = "spread:Spread"

if __name__ == "__main__":
    main()
