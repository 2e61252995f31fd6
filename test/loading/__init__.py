"""Programs that load modules while they run."""
