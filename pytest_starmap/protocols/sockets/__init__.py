"""Raw TCP and UDP."""
