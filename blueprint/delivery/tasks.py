from blueprint.delivery.attempts import attempt
from blueprint.delivery.queue import SEND_TASK
from blueprint.delivery.sweeper import RELAY_TASK, empty_outbox
from blueprint.queue.celery_app import app as celery

celery.task(name=SEND_TASK)(attempt)
celery.task(name=RELAY_TASK)(empty_outbox)
