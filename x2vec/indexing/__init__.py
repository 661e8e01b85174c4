"""All FAISS: choosing, building and searching indexes, and measuring their recall."""
