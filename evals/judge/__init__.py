"""The model that decides `intent`, `rubric` and `score`: what it is asked, and how good it is."""
