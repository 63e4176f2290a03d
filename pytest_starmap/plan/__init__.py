"""What is known before anything runs: which variables steps use, and which tasks they need."""
