"""Pictures of results, as PNG, SVG or PDF."""
