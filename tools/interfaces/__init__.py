"""A reader of the public interface for each language, and how their entries are compared."""
