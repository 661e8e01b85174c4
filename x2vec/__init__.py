"""Turn text, purchases and tables into vectors; store, index and query them."""
