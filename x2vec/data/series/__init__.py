"""Time series as sliding windows, and rows as they arrive."""
