"""What the kinds that take free text share: words, documents and imported vectors."""
