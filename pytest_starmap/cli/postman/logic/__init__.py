"""What a script computes and demands, as terms and conditions, and their spelling in a starmap."""
