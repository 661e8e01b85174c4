"""Products, from baskets or sessions."""
