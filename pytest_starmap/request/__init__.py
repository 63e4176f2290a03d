"""From a step's fields and the run's env to a request that is ready to send."""
