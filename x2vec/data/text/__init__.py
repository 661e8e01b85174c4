"""Text in, sequences of token ids out."""
