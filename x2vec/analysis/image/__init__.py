"""One image, outside any store."""
