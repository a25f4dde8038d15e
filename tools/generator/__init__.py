"""The parts of tools/generate.py: one reader of declarations, and a writer for each output."""
