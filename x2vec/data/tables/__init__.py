"""Tables from files and data frames, as columns that read as ids, numbers or times."""
