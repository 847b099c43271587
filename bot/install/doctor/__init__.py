"""Everything that can be wrong with an installation, each with its fix. Nothing here writes."""
