"""Takes jobs from the queue, runs the models and stores the results."""
