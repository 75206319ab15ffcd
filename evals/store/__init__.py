"""Sets, runs and jobs in the site's database: the models, and the code that reads, writes and queues them."""
