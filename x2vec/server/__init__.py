"""The HTTP service: the API, and the explorer's page."""
