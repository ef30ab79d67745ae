"""Questions in words: from the topics and the wording to paths of relations, answers and facts."""
