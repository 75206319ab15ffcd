"""How long a site's processes wait for one another, in seconds. Each is read when it is used, so tests can lower it."""

HEARTBEAT = 0.5
"""Between a worker's marks on the rows that it has claimed. It then also learns of requests to stop."""
LOOK_AGAIN = 2.0
"""Between a worker's looks for work that no message has announced."""
WORK_ABANDONED = 30.0
"""Without a heartbeat, until the scheduler ends claimed work."""
RECONNECT = 5.0
"""After Postgres starts, in which workers can come back before their silence counts."""
SIGN_OF_LIFE = 3.0
"""Between a worker's reports that it is alive."""
WORKER_DEAD = 15.0
"""Without such a report, until pages and metrics count the worker as gone."""
SCHEDULER_ROUND = 5.0
"""Between the scheduler's rounds of housekeeping."""
STOP_GRACE = 15.0
"""From telling a child process to stop until it is killed."""
FIRST_RETRY = 2.0
"""Until a delivery's second attempt. Later waits grow from it."""
