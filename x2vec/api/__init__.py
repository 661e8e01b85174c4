"""Store, Space and Snapshot, with their typed options. The logic is in the layers below."""
