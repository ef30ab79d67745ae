"""Finding a question's likeliest answers quickly, for the ranker to look at closely."""
