"""Long work that is not a run, such as sharpening: its kinds, its queue, and how a worker does it."""
