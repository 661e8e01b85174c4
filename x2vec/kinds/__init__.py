"""What a space can be made of: a class for each kind of data, and what they share."""
