"""Answers about many cases at once: subjects, false discoveries, drift, a new site, an unlabelled folder."""
