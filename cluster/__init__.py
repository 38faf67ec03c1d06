"""Where work runs: the Ray connection and the pool of actors. Only the modules that need Ray import it."""
