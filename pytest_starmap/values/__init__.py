"""Values and what is done with them: templates, paths, comparisons, masking."""
