"""Sales exports and click logs in, baskets and sessions out."""
