"""Text to located model."""
