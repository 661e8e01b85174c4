"""Tables, images and series, whose inputs become feature matrices."""
