"""For each kind of data, the path from its files through a method to a space, and what only it can answer."""
