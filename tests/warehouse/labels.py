from agentlog_query.labelling import store
from agentlog_query.warehouse import Warehouse


def add_model_labels(*rows, home=None):
    with Warehouse(home) as warehouse, store.writing(warehouse) as execute:
        for row in rows:
            execute("INSERT INTO label VALUES (?, ?, ?, ?, ?, ?, ?)", row)
