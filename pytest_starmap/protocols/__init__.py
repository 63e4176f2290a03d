"""The nine protocols, and what a plugin needs to add one."""
